# find_package(cmlr) gives the target cmlr::cmlr.
if(NOT TARGET cmlr::cmlr)
  get_filename_component(_cmlr_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
  add_library(cmlr::cmlr SHARED IMPORTED)
  set_target_properties(cmlr::cmlr PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${_cmlr_prefix}/include"
    IMPORTED_LOCATION
      "${_cmlr_prefix}/lib/${CMAKE_SHARED_LIBRARY_PREFIX}cmlr${CMAKE_SHARED_LIBRARY_SUFFIX}"
    IMPORTED_IMPLIB "${_cmlr_prefix}/lib/cmlr.lib")
  unset(_cmlr_prefix)
endif()
