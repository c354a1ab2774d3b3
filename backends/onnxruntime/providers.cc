#include "providers.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <string>
#include <string_view>

#include "../support/failure.h"

namespace weir::ort {
namespace {

using backend::fail;

constexpr const char* kLibraryVariable = "WEIR_ONNXRUNTIME_LIBRARY";

const OrtApi* open_api(const char* file) {
  void* library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) fail(WEIR_UNSUPPORTED, kLibraryVariable, ": ", dlerror());
  const auto entry = reinterpret_cast<decltype(&OrtGetApiBase)>(dlsym(library, "OrtGetApiBase"));
  if (entry == nullptr) {
    fail(WEIR_UNSUPPORTED, kLibraryVariable, ": ", file, " is not ONNX Runtime");
  }
  if (const OrtApi* api = entry()->GetApi(ORT_API_VERSION)) return api;
  fail(WEIR_UNSUPPORTED, kLibraryVariable, ": ", file, " is version ", entry()->GetVersionString(),
       ", and Weir needs 1.", ORT_API_VERSION, " or later");
}

void require(const std::string& provider) {
  if (std::ranges::contains(Ort::GetAvailableProviders(), provider)) return;
  fail(WEIR_UNSUPPORTED, "this ONNX Runtime has no ", provider,
       "; `pip install 'onnxruntime-gpu[cuda,cudnn]'`, and set ", kLibraryVariable,
       " to its capi/libonnxruntime.so.VERSION");
}

}  // namespace

void choose_library() {
  static std::once_flag chosen;
  std::call_once(chosen, [] {
    Ort::InitApi();  // Even a session that fails to load needs some API for its destructor.
    const char* file = std::getenv(kLibraryVariable);
    if (file != nullptr && *file != '\0') Ort::InitApi(open_api(file));
  });
}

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
