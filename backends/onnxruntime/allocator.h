#pragma once

#include <onnxruntime_cxx_api.h>
#include <weir/backend.h>

namespace weir::ort {

// Offers the sessions of `environment` Weir's memory in place of their own arenas, which know no
// limit and never shrink.
void share_host_memory(Ort::Env& environment, const WeirHost& host);

inline void use_host_memory(Ort::SessionOptions& options) {
  options.AddConfigEntry("session.use_env_allocators", "1");
}

}  // namespace weir::ort
