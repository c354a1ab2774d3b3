# The headers of the first Python whose stable ABI nanobind can use.
dependencies:
  - python=3.12.15
