#include "providers.h"

#include <algorithm>
#include <string>
#include <string_view>

#include "../support/failure.h"
#include "library.h"

namespace weir::ort {
namespace {

using backend::fail;

void require(const std::string& provider) {
  if (std::ranges::contains(Ort::GetAvailableProviders(), provider)) return;
  fail(WEIR_UNSUPPORTED, "this ONNX Runtime has no ", provider,
       "; `pip install 'onnxruntime-gpu[cuda,cudnn]'`, and set ", kLibraryVariable,
       " to its capi/libonnxruntime.so.VERSION");
}

}  // namespace

void use_gpu(Ort::SessionOptions& session, const WeirLoadOptions& options) {
  const std::string index = std::to_string(options.device.index);
  if (WEIR_HAS(WeirLoadOptions, &options, provider) &&
      options.provider == std::string_view("tensorrt")) {
    require("TensorrtExecutionProvider");
    Ort::TensorRTProviderOptions tensorrt;
    tensorrt.Update({{"device_id", index}});
    session.AppendExecutionProvider_TensorRT_V2(*tensorrt);
  }
  // After TensorRT, it takes the nodes that TensorRT can't.
  require("CUDAExecutionProvider");
  Ort::CUDAProviderOptions cuda;
  // By default each new shape starts a search for the best convolution, and TF32 rounds differently
  // from one batch size to the next.
  cuda.Update({{"device_id", index}, {"cudnn_conv_algo_search", "HEURISTIC"}, {"use_tf32", "0"}});
  session.AppendExecutionProvider_CUDA_V2(*cuda);
}

}  // namespace weir::ort
