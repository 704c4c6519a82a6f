// cmlr for C++20: a model that frees itself, takes spans, and throws. cmlr.h describes each call.
#ifndef CMLR_HPP
#define CMLR_HPP

#include <cstddef>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "cmlr.h"

namespace cmlr {

struct Error : std::runtime_error {
    cmlr_status status;
    explicit Error(cmlr_status cause) : runtime_error(cmlr_status_message(cause)), status(cause) {}
};

inline void check(cmlr_status status) {
    if (status != CMLR_OK) throw Error(status);
}

class Model {
  public:
    // Takes over a model of the C API.
    explicit Model(cmlr_model *owned) noexcept : handle(owned, cmlr_model_free) {}

    static Model load(const std::string &path) {
        cmlr_model *model;
        check(cmlr_model_load(path.c_str(), &model));
        return Model(model);
    }

    static Model from_bytes(std::span<const std::byte> bytes) {
        cmlr_model *model;
        check(cmlr_model_load_memory(bytes.data(), bytes.size(), &model));
        return Model(model);
    }

    void save(const std::string &path) const { check(cmlr_model_save(get(), path.c_str())); }

    std::vector<std::byte> to_bytes() const {
        size_t size = 0;
        cmlr_model_save_memory(get(), nullptr, 0, &size);
        std::vector<std::byte> bytes(size);
        check(cmlr_model_save_memory(get(), bytes.data(), size, &size));
        return bytes;
    }

    // For the rest of the C API. It is null once the model has been moved from.
    const cmlr_model *get() const noexcept { return handle.get(); }
    size_t n_features() const noexcept { return cmlr_model_n_features(get()); }
    size_t n_classes() const noexcept { return cmlr_model_n_classes(get()); }
    uint64_t fingerprint() const noexcept { return cmlr_model_fingerprint(get()); }
    const char *class_name(size_t k) const noexcept { return cmlr_model_class_name(get(), k); }

    // x holds whole rows, end to end, and the output must have the size that they call for.
    void predict(std::span<const float> x, std::span<int64_t> out) const {
        by_row(cmlr_predict_labels_f32, x, out);
    }
    void predict(std::span<const double> x, std::span<int64_t> out) const {
        by_row(cmlr_predict_labels_f64, x, out);
    }
    void predict_proba(std::span<const float> x, std::span<float> out) const {
        by_class(cmlr_predict_proba_f32, x, out);
    }
    void predict_proba(std::span<const double> x, std::span<double> out) const {
        by_class(cmlr_predict_proba_f64, x, out);
    }
    void predict_proba(std::span<const cmlr_field> record, std::span<double> out) const {
        check(cmlr_predict_proba_record(get(), record.data(), record.size(), out.data(),
                                        out.size()));
    }

  private:
    std::unique_ptr<cmlr_model, void (*)(cmlr_model *)> handle;

    size_t n_rows(auto x, auto out, size_t width) const {
        if (!handle) throw Error(CMLR_BAD_ARGUMENT);
        const size_t count = x.size() / n_features();
        if (x.size() % n_features() || out.size() != count * width) throw Error(CMLR_WRONG_SHAPE);
        return count;
    }

    void by_row(auto score, auto x, auto out) const {
        check(score(get(), x.data(), n_rows(x, out, 1), n_features(), out.data()));
    }

    void by_class(auto score, auto x, auto out) const {
        const size_t count = n_rows(x, out, n_classes());
        check(score(get(), x.data(), count, n_features(), out.data(), n_classes()));
    }
};

} // namespace cmlr

#endif
