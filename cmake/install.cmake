# What the packages hold of Weir's own. dist_build/ adds the libraries that these need.
include(CMakePackageConfigHelpers)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME server)

install(TARGETS weir DESTINATION bin)
install(TARGETS weir_encoder weir_onnxruntime weir_runner_program DESTINATION lib/weir)
install(PROGRAMS ${ONNXRUNTIME_LIBRARY} DESTINATION lib/weir)
install(DIRECTORY include/ DESTINATION include)
install(FILES backends/build.py DESTINATION share/weir/backends)
install(DIRECTORY backends/openvino backends/python backends/support backends/torch
        DESTINATION share/weir/backends PATTERN *_test.cc EXCLUDE PATTERN __pycache__ EXCLUDE)

write_basic_package_version_file(weir-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/weir-config.cmake ${PROJECT_BINARY_DIR}/weir-config-version.cmake
        DESTINATION lib/cmake/weir)

install(TARGETS weir_python DESTINATION . COMPONENT python)
install(TARGETS weir_python_stable DESTINATION . COMPONENT python OPTIONAL)
