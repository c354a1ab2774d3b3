# The toolchain and every native dependency. `make` builds it in .env/.
name: weir
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gxx_linux-64=15.3.0
  - sysroot_linux-64=2.28
  - cmake=4.4.3
  - ninja=1.13.2
  - ccache=4.14
  - rust=1.96.0
  - patchelf=0.19.2
  - onnxruntime-cpp=1.24.2=*cpu*  # For its headers. The library is Microsoft's own build, below.
  - libonnx=1.22.0
  - libprotobuf=7.35.1
  - libgrpc=1.83.1
  - libabseil=20260526.0
  - prometheus-cpp=1.3.0
  - rocksdb=11.8.1=*default
  - libhiredis=1.3.0
  - libboost-headers=1.91.0
  - simdjson=4.6.11
  - nlohmann_json=3.12.0
  - yaml-cpp=0.8.0
  - cli11=2.7.2
  - spdlog=1.17.0
  - libcurl=8.21.0=hcf29cc6_1  # The last build without libpsl, which brings 36 MB of ICU.
  - openssl=3.6.5
  - nanobind=2.12.0
  - libhwy=1.4.0
  - zlib=1.3.2
  - xxhash=0.8.3
  - gtest=1.18.0
  - valkey-server=9.1.0  # For the tests.
  - nodejs=24.16.0
  - python=3.11.17
  - pip=26.2.1
  - pip:
      - onnxruntime==1.32.0
