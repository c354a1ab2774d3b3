#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "weir/base/error.h"
#include "weir/probe/compare/execution.h"

namespace weir::compare {

inline constexpr std::string_view kCaptureFile = "capture.json";

struct RequestRows {
  std::string id;
  std::int64_t begin = 0;
  std::int64_t end = 0;
  Shape lengths;  // Of its longest row, on each of the batch's variable axes.

  // These tell which parts, in any execution of a run, make one request.
  std::optional<std::uint64_t> number;
  std::int64_t first = 0;               // Its first row, among the request's own.
  std::optional<std::int64_t> samples;  // Of the whole request.
};

// What ran in one execution, and for whom.
struct Capture {
  bool pytorch = false;
  std::int64_t samples = 0;
  Shape lengths;                      // As padded.
  std::vector<RequestRows> requests;  // One that was split has an entry for each part.
  std::vector<std::string> outputs;   // Of the model, if it has names for them.
  std::optional<Failure> failure;
};

// Every request of the result lies within the batch.
Result<Capture> read_capture(const std::filesystem::path& execution);

}  // namespace weir::compare
