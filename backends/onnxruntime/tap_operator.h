#pragma once

#include <onnxruntime_cxx_api.h>
#include <weir/backend.h>

#include <cstdint>
#include <vector>

#include "tap_graph.h"

namespace weir::ort {

// The operator behind the taps of one twin, which runs one execution at a time.
class TapOperator {
 public:
  TapOperator(std::vector<TappedNode> taps, const WeirTap& sink);
  TapOperator(const TapOperator&) = delete;
  TapOperator& operator=(const TapOperator&) = delete;
  ~TapOperator();

  // It must outlive the session.
  void register_with(Ort::SessionOptions& options);

  // A run that failed may have left loops half way.
  void rewind();

 private:
  struct Definition;
  struct Kernel;

  void report(std::size_t index, const Ort::KernelContext& context);
  void append_path(std::size_t index, std::vector<WeirStep>& path) const;

  std::vector<TappedNode> taps_;
  WeirTap sink_;
  // How often each tap has run since its owner's did, which is the iteration that it is in.
  std::vector<std::int64_t> runs_;
  std::unique_ptr<Definition> definition_;
  Ort::CustomOpDomain domain_{kTapDomain};
};

}  // namespace weir::ort
