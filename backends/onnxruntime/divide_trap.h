#pragma once

#include <functional>

namespace weir::ort {

// Runs `action`, and throws if ONNX Runtime divided an integer by zero, or overflowed in dividing,
// on its behalf. The runtime does not check every division, and on x86 either would kill the server
// for one request's sake. `action` may be run more than once.
void catching_divide_traps(const std::function<void()>& action);

}  // namespace weir::ort
