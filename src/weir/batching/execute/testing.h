#pragma once

#include "weir/backend/testing.h"
#include "weir/batching/execute/admit.h"

// For tests only.
namespace weir::testing {

inline void make_dense(Layout& layout, std::size_t batch_axis,
                       std::vector<LengthAxis> lengths = {}) {
  layout.kind = Kind::dense;
  layout.batch_axis = batch_axis;
  layout.lengths = std::move(lengths);
}

// For rows_signature().
inline Contract rows_contract() {
  Contract contract = unbatched(rows_signature());
  make_dense(contract.inputs[0], 0, {{1, 0}});
  make_dense(contract.outputs[0], 0);
  contract.paddable = 1;
  return contract;
}

// Takes values [total] and their offsets. Its outputs are left for the test to lay out.
inline Contract packed_contract(std::vector<TensorSpec> outputs) {
  Contract contract = unbatched(
      {{spec("values", {"total"}), spec("offsets", {"n"}, DType::int64)}, std::move(outputs)});
  contract.inputs[0].kind = Kind::ragged;
  contract.inputs[0].offsets = 1;
  contract.inputs[1].kind = Kind::offsets;
  return contract;
}

}  // namespace weir::testing
