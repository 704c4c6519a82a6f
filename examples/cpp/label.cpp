// Reads rows of numbers from standard input, and prints each one's class:  ./label MODEL < rows
#include <cmlr.hpp>

#include <iostream>
#include <iterator>

int main(int argc, char **argv) try {
    if (argc != 2) throw std::runtime_error("usage: label MODEL < rows");
    const auto model = cmlr::Model::load(argv[1]);

    const std::vector<float> x(std::istream_iterator<float>(std::cin), {});
    if (!std::cin.eof()) throw std::runtime_error("the rows must hold numbers alone");

    std::vector<int64_t> labels(x.size() / model.n_features());
    model.predict(x, labels);
    for (const int64_t label : labels) std::cout << model.class_name(label) << '\n';
} catch (const std::exception &error) {
    std::cerr << error.what() << '\n';
    return 1;
}
