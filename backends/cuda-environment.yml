# The compilers that the torch backend is tested with, CUDA's included. They need no GPU.
name: weir-cuda
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gxx_linux-64=13.4.0
  - sysroot_linux-64=2.28
  - cuda-nvcc=13.2.51
