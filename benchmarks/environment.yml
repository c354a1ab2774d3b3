# The benchmark's interpreter and tools. Python packages are in requirements.txt.
name: weir-benchmark
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11.17
  - pip=26.2.1
  - wrk=4.2.0
  - valgrind=3.27.1
