// cmlr.hpp on the saved model:  wrapper SAVED COPY.  It prints one row's probabilities.
#include <cmlr.hpp>

#include <array>
#include <cassert>
#include <cmath>
#include <iostream>

static cmlr_status status_of(auto call) {
    try {
        call();
    } catch (const cmlr::Error &error) {
        return error.status;
    }
    return CMLR_OK;
}

int main(int, char **argv) {
    auto first = cmlr::Model::from_bytes(cmlr::Model::load(argv[1]).to_bytes());
    const cmlr::Model model = std::move(first);
    model.save(argv[2]);
    assert(model.fingerprint() == cmlr::Model::load(argv[2]).fingerprint());

    const std::vector<double> x = {2, 0, 1, 0};
    const std::vector<float> narrow(x.begin(), x.end());
    const cmlr_field record[] = {{"colour", "green", 0}, {"size", nullptr, 2}};
    std::array<double, 3> proba, by_name;
    std::array<float, 3> rounded;
    std::array<int64_t, 1> label;
    model.predict_proba(x, proba);
    model.predict_proba(narrow, rounded);
    model.predict_proba(record, by_name);
    model.predict(x, label);
    assert(proba == by_name && std::abs(proba[0] - rounded[0]) < 1e-6 && proba[label[0]] > 0.5);
    for (const double p : proba) std::cout << p << '\n';

    assert(status_of([&] { model.predict_proba(std::span(x).first(3), proba); }) ==
           CMLR_WRONG_SHAPE);
    assert(status_of([&] { model.predict_proba(x, std::span(proba).first(2)); }) ==
           CMLR_WRONG_SHAPE);
    assert(status_of([&] { first.predict(x, label); }) == CMLR_BAD_ARGUMENT);
    assert(status_of([&] { first.to_bytes(); }) == CMLR_BAD_ARGUMENT);
    assert(status_of([&] { cmlr::Model::load("no such file"); }) == CMLR_CANNOT_READ);
}
