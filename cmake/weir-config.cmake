# find_package(weir) gives weir::backend: the header that a backend implements, and nothing to link.
if(NOT TARGET weir::backend)
  get_filename_component(weir_INCLUDE_DIR "${CMAKE_CURRENT_LIST_DIR}/../../../include" ABSOLUTE)
  add_library(weir::backend INTERFACE IMPORTED)
  set_target_properties(weir::backend PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${weir_INCLUDE_DIR}")
endif()
