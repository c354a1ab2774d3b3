weir_layer(tensor
  SOURCES compare.cc dtype.cc lod.cc npy.cc shape.cc splice.cc tensor.cc
  PUBLIC weir_base
  TESTS compare_test.cc lod_test.cc npy_test.cc splice_test.cc)
