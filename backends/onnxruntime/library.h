#pragma once

namespace weir::ort {

inline constexpr const char* kLibraryVariable = "WEIR_ONNXRUNTIME_LIBRARY";

// Comes before any other use of ONNX Runtime, and throws if it can't be had. Takes the library that
// kLibraryVariable names, which is how a GPU build is used, or else the one that Weir ships.
void open_library();

}  // namespace weir::ort
