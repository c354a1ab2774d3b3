#include "operands.h"

#include <ATen/ops/from_blob.h>

#include "gpu.h"

namespace weir::libtorch {
namespace {

WeirCode summarize(void* tensor, WeirSummary* summary, WeirMessage why) {
  return backend::guarded(why,
                          [&] { *summary = summarize_on_gpu(*static_cast<at::Tensor*>(tensor)); });
}

WeirCode copy_to_host(void* tensor, void* target, WeirMessage why) {
  const at::Tensor& source = *static_cast<at::Tensor*>(tensor);
  return backend::guarded(
      why, [&] { at::from_blob(target, source.sizes(), source.scalar_type()).copy_(source); });
}

}  // namespace

void Operands::add(const std::string& name, const c10::IValue& value, bool constant) {
  if (value.isList()) {
    for (int i = 0; const c10::IValue& member : value.toListRef()) {
      add(name + "[" + std::to_string(i++) + "]", member, constant);
    }
  }
  if (!value.isTensor()) return;
  const at::Tensor& given = value.toTensor();
  if (!given.defined() || given.layout() != at::kStrided || given.is_nested() ||
      to_dtype(given.scalar_type()) == WEIR_DTYPE_UNKNOWN) {
    return;
  }
  at::Tensor& tensor = tensors_.emplace_back(given.resolve_conj().resolve_neg().contiguous());
  operands_.push_back({.struct_size = sizeof(WeirOperand),
                       .name = names_.emplace_back(name).c_str(),
                       .tensor = lend(tensor, views_),
                       .constant = constant ? 1 : 0,
                       .summarize = summarize,
                       .copy_to_host = copy_to_host,
                       .context = &tensor});
}

}  // namespace weir::libtorch
