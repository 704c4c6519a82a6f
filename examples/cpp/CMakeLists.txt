# cmake -S . -B build -Dcmlr_DIR="$(python -m cmlr config --cmakedir)" && cmake --build build
cmake_minimum_required(VERSION 3.16)
project(label LANGUAGES CXX)

find_package(cmlr 1.0 REQUIRED)
add_executable(label label.cpp)
target_compile_features(label PRIVATE cxx_std_20)
target_link_libraries(label PRIVATE cmlr::cmlr)
