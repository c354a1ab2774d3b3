#pragma once

#include <weir/backend.h>

#include <array>
#include <vector>

#include "weir/backend/device.h"
#include "weir/backend/graph.h"
#include "weir/backend/operator.h"
#include "weir/backend/signature.h"
#include "weir/base/error.h"
#include "weir/tensor/tensor.h"

// Conversions between the core's types and those of the plugin interface.
namespace weir::abi {

WeirTensor borrow(const Tensor& tensor);
Result<Tensor> adopt(const WeirTensor& tensor, Owner owner);
Result<Signature> read_signature(const WeirSignature& signature);

WeirTexts borrow(const EncoderInputs& texts);
PrecisionReport read_precision(const WeirPrecision& made, Precision asked);

WeirDevice to_abi(Device device);
bool runs_on(const WeirSignature& signature, Device device);

// Declarations as a backend reads them. They must outlive it.
class DeclaredSignature {
 public:
  explicit DeclaredSignature(const Declarations& declared);
  DeclaredSignature(const DeclaredSignature&) = delete;
  DeclaredSignature& operator=(const DeclaredSignature&) = delete;

  [[nodiscard]] const WeirSignature* get() const { return &signature_; }

 private:
  std::vector<WeirTensorSpec> specs_;
  std::vector<const WeirTensorSpec*> pointers_;
  WeirSignature signature_{};
};

// A sink that adds to `graph`.
WeirGraphSink sink_into(Graph& graph);

// Its arrays borrow the backend's memory. Tensors that the probe can't read are left out.
Operator read_operator(const WeirOperator& ran);

Error to_error(WeirCode code, const char* message);

// Calls an entry that returns a code and explains itself in a WeirMessage.
template <typename Entry, typename... Args>
Status call(Entry entry, Args... args) {
  std::array<char, 2048> text{};
  const WeirCode code = entry(args..., WeirMessage{text.data(), text.size() - 1});
  if (code == WEIR_OK) return {};
  return std::unexpected(to_error(code, text.data()));
}

}  // namespace weir::abi
