#pragma once

#include <onnx/onnx_pb.h>

namespace weir::ort {

// Rewrites two habits of scikit-learn's converter, and says whether the model had either.
// - An output that ZipMap makes a list of maps becomes the matrix that went in, with a column for
//   each class. The protocol has no maps.
// - A StringNormalizer that needs the locale en_US, which few servers have, gets C.UTF-8. It has
//   the same upper and lower case.
bool adapt(onnx::ModelProto& model);

}  // namespace weir::ort
