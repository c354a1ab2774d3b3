# The C++ linters, which can't be solved together with the libraries in ../environment.yml.
name: weir-lint
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang-22=22.1.0  # For the built-in headers, which clang-tidy needs.
  - clang-format=22.1.0
  - clang-tools=22.1.0
