if(NOT Python_EXECUTABLE)
  find_program(Python_EXECUTABLE python REQUIRED)
endif()
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
# nanobind is only source, so the environment's copy serves every interpreter.
file(GLOB nanobind_ROOT ${CMAKE_PREFIX_PATH}/lib/python3.11/site-packages/nanobind/cmake)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
nanobind_add_module(weir_python NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN weir ${sources})
target_link_libraries(weir_python PRIVATE weir_compare weir_probe weir_results weir_frontend weir_storage)
target_compile_options(nanobind-static PRIVATE -Wno-shadow)

# An importable package that is laid out as in the wheel, of links into the source and the build.
set(package ${PROJECT_BINARY_DIR}/python/weir)
set_target_properties(weir_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/python/weir/*.*)
foreach(original ${modules} ${PROJECT_BINARY_DIR}/bin ${PROJECT_BINARY_DIR}/lib)
  cmake_path(GET original FILENAME name)
  file(CREATE_LINK ${original} ${package}/${name} SYMBOLIC)
endforeach()
