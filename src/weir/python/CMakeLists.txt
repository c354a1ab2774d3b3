find_program(Python_EXECUTABLE python REQUIRED)
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
file(GLOB nanobind_ROOT ${CMAKE_PREFIX_PATH}/lib/python3.11/site-packages/nanobind/cmake)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
nanobind_add_module(weir_python NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN weir ${sources})
target_compile_options(nanobind-static PRIVATE -Wno-shadow)

# The same for the wheel's users of 3.12 and later. nanobind's own function knows only one Python.
cmake_path(GET nanobind_ROOT PARENT_PATH nanobind_files)
set(nanobind_source ${nanobind_files}/src/nb_combined.cpp)
add_library(weir_python_stable MODULE EXCLUDE_FROM_ALL ${sources} ${nanobind_source})
set_source_files_properties(${nanobind_source} PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS "-w;-fno-strict-aliasing")
target_include_directories(weir_python_stable SYSTEM PRIVATE ${nanobind_files}/include
  ${nanobind_files}/ext/robin_map/include ${PROJECT_SOURCE_DIR}/.env/stable-abi/include/python3.12)
target_compile_definitions(weir_python_stable PRIVATE
  Py_LIMITED_API=0x030C0000 NB_DOMAIN=weir NB_COMPACT_ASSERTIONS)
target_link_options(weir_python_stable PRIVATE LINKER:--strip-all)
set_target_properties(weir_python_stable PROPERTIES
  PREFIX "" OUTPUT_NAME _core.abi3 EXPORT_COMPILE_COMMANDS OFF)
foreach(module weir_python weir_python_stable)
  target_link_libraries(${module} PRIVATE weir_compare weir_probe weir_results weir_frontend weir_storage)
endforeach()

# An importable package that is laid out as in the wheel, of links into the source and the build.
set(package ${PROJECT_BINARY_DIR}/python/weir)
set_target_properties(weir_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/python/weir/*.*)
foreach(original ${modules} ${PROJECT_BINARY_DIR}/bin ${PROJECT_BINARY_DIR}/lib
                 ${PROJECT_BINARY_DIR}/share)
  cmake_path(GET original FILENAME name)
  file(CREATE_LINK ${original} ${package}/${name} SYMBOLIC)
endforeach()
