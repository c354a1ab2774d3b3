#include "library.h"

#include <dlfcn.h>
#include <onnxruntime_cxx_api.h>

#include <cstdlib>
#include <filesystem>
#include <mutex>

#include "../support/failure.h"

namespace weir::ort {
namespace {

const OrtApi* open_api(const char* file, const char* origin) {
  void* library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) backend::fail(WEIR_UNSUPPORTED, origin, ": ", dlerror());
  const auto entry = reinterpret_cast<decltype(&OrtGetApiBase)>(dlsym(library, "OrtGetApiBase"));
  if (entry == nullptr) backend::fail(WEIR_UNSUPPORTED, origin, ": ", file, " is not ONNX Runtime");
  if (const OrtApi* api = entry()->GetApi(ORT_API_VERSION)) return api;
  backend::fail(WEIR_UNSUPPORTED, origin, ": ", file, " is version ", entry()->GetVersionString(),
                ", and Weir needs 1.", ORT_API_VERSION, " or later");
}

// It lies beside this backend.
std::filesystem::path shipped_library() {
  Dl_info self{};
  dladdr(reinterpret_cast<const void*>(&open_api), &self);
  return std::filesystem::path(self.dli_fname).replace_filename("libonnxruntime-weir.so");
}

}  // namespace

void open_library() {
  static std::mutex mutex;
  static const OrtApi* api = nullptr;
  const std::scoped_lock lock(mutex);
  if (api != nullptr) return;
  // Microsoft's builds otherwise store a device id and report to Microsoft. Their API can turn that
  // off only after the first report.
  setenv("ORT_DISABLE_TELEMETRY", "1", 1);
  const char* named = std::getenv(kLibraryVariable);
  api = named != nullptr && *named != '\0' ? open_api(named, kLibraryVariable)
                                           : open_api(shipped_library().c_str(), "ONNX Runtime");
  Ort::InitApi(api);
}

}  // namespace weir::ort
