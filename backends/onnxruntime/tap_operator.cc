#include "tap_operator.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "../support/tensors.h"
#include "tensor_view.h"

namespace weir::ort {

struct TapOperator::Kernel {
  TapOperator* owner;
  std::size_t index;

  void Compute(OrtKernelContext* context) const {
    owner->report(index, Ort::KernelContext(context));
  }
};

// Any number of inputs of any types, and no output.
struct TapOperator::Definition : Ort::CustomOpBase<Definition, Kernel> {
  explicit Definition(TapOperator* taps) : owner(taps) {}

  void* CreateKernel(const OrtApi&, const OrtKernelInfo* info) const {
    const auto index = Ort::ConstKernelInfo(info).GetAttribute<std::int64_t>(kTapIndex);
    return new Kernel{owner, static_cast<std::size_t>(index)};
  }

  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): that is how the base is told.
  static const char* GetName() { return kTapType; }
  static std::size_t GetInputTypeCount() { return 1; }
  static std::size_t GetOutputTypeCount() { return 0; }
  static auto GetInputType(std::size_t) { return ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED; }
  static auto GetOutputType(std::size_t) { return ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED; }
  static auto GetInputCharacteristic(std::size_t) { return INPUT_OUTPUT_VARIADIC; }
  static bool GetVariadicInputHomogeneity() { return false; }
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)

  TapOperator* owner;
};

TapOperator::TapOperator(std::vector<TappedNode> taps, const WeirTap& sink)
    : taps_(std::move(taps)),
      sink_(sink),
      runs_(taps_.size()),
      definition_(std::make_unique<Definition>(this)) {
  domain_.Add(definition_.get());
}

TapOperator::~TapOperator() = default;

void TapOperator::register_with(Ort::SessionOptions& options) { options.Add(domain_); }

void TapOperator::rewind() { std::ranges::fill(runs_, 0); }

void TapOperator::report(std::size_t index, const Ort::KernelContext& context) {
  const TappedNode& tap = taps_[index];
  std::deque<TensorView> tensors;
  std::vector<WeirOperand> operands;
  operands.reserve(tap.operands.size());
  for (const auto& [name, constant] : tap.operands) {
    const WeirTensor* tensor = tensors.emplace_back(context.GetInput(operands.size())).tensor();
    operands.emplace_back(sizeof(WeirOperand), name.c_str(), tensor, constant);
  }
  std::vector<WeirStep> path;
  append_path(index, path);
  backend::report(sink_, path, tap.parameters.c_str(), operands, tap.input_count);
  ++runs_[index];
  for (const std::size_t child : tap.children) runs_[child] = 0;
}

void TapOperator::append_path(std::size_t index, std::vector<WeirStep>& path) const {
  const TappedNode& tap = taps_[index];
  if (tap.body) {
    append_path(tap.body->owner, path);
    path.emplace_back(tap.body->branch.value_or(runs_[index]), tap.body->name.c_str(), "");
  }
  path.emplace_back(tap.position, tap.name.c_str(), tap.op_type.c_str());
}

}  // namespace weir::ort
