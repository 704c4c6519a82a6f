# libcmlr with no Python:  cmake -S src -B build/c && cmake --build build/c && cmake --install build/c
cmake_minimum_required(VERSION 3.16)
project(cmlr LANGUAGES C)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

option(BUILD_SHARED_LIBS "Build the shared library, and not the static one" ON)

file(GLOB SOURCES kernels/*.c kernels/targets/*.c likelihood/*.c scoring/*.c features/*.c model/*.c)
add_library(cmlr ${SOURCES})
add_library(cmlr::cmlr ALIAS cmlr)
set_target_properties(cmlr PROPERTIES
  C_STANDARD 99 C_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON)
if(BUILD_SHARED_LIBS)
  target_compile_definitions(cmlr PRIVATE CMLR_EXPORTS)
  if(WIN32)
    set_target_properties(cmlr PROPERTIES PREFIX "") # cmlr.dll, whichever compiler made it
  endif()
elseif(MSVC)
  set_target_properties(cmlr PROPERTIES OUTPUT_NAME cmlr_static) # cmlr.lib is the import library
endif()
target_include_directories(cmlr INTERFACE include)
if(NOT MSVC)
  target_compile_options(cmlr PRIVATE -ffp-contract=fast -fno-math-errno)
  target_link_libraries(cmlr PRIVATE m)
endif()

install(TARGETS cmlr LIBRARY DESTINATION lib ARCHIVE DESTINATION lib RUNTIME DESTINATION lib)
install(FILES include/cmlr.h include/cmlr.hpp DESTINATION include)
install(FILES packaging/cmlr.pc DESTINATION lib/pkgconfig)
install(FILES packaging/cmlr-config.cmake packaging/cmlr-config-version.cmake
  DESTINATION lib/cmake/cmlr)
