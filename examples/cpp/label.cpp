// Reads rows of numbers from standard input, and prints each one's class:  ./label MODEL < rows
#include <cmlr.h>

#include <iostream>
#include <iterator>
#include <memory>
#include <stdexcept>
#include <vector>

static void check(cmlr_status status) {
    if (status != CMLR_OK) throw std::runtime_error(cmlr_status_message(status));
}

int main(int argc, char **argv) try {
    cmlr_model *loaded = nullptr;
    check(cmlr_model_load(argc == 2 ? argv[1] : nullptr, &loaded));
    const std::unique_ptr<cmlr_model, decltype(&cmlr_model_free)> model(loaded, cmlr_model_free);

    const std::vector<float> x(std::istream_iterator<float>(std::cin), {});
    const size_t width = cmlr_model_n_features(model.get());
    if (!std::cin.eof() || x.size() % width) throw std::runtime_error("these are not whole rows");

    std::vector<int64_t> labels(x.size() / width);
    check(cmlr_predict_labels_f32(model.get(), x.data(), labels.size(), width, labels.data()));
    for (const int64_t label : labels) std::cout << cmlr_model_class_name(model.get(), label) << '\n';
} catch (const std::exception &error) {
    std::cerr << error.what() << '\n';
    return 1;
}
