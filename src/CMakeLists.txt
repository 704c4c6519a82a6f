# libcmlr with no Python:  cmake -S src -B build/c && cmake --build build/c && cmake --install build/c
cmake_minimum_required(VERSION 3.16)
project(cmlr LANGUAGES C)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

file(GLOB SOURCES kernels/*.c kernels/targets/*.c scoring/*.c model/*.c)
add_library(cmlr SHARED ${SOURCES})
set_target_properties(cmlr PROPERTIES C_STANDARD 99 C_VISIBILITY_PRESET hidden)
target_compile_definitions(cmlr PRIVATE CMLR_EXPORTS)
target_include_directories(cmlr INTERFACE include)
if(NOT MSVC)
  target_compile_options(cmlr PRIVATE -ffp-contract=fast -fno-math-errno)
  target_link_libraries(cmlr PRIVATE m)
endif()

install(TARGETS cmlr LIBRARY DESTINATION lib ARCHIVE DESTINATION lib RUNTIME DESTINATION lib)
install(FILES include/cmlr.h DESTINATION include)
install(FILES packaging/cmlr.pc DESTINATION lib/pkgconfig)
install(FILES packaging/cmlr-config.cmake DESTINATION lib/cmake/cmlr)
