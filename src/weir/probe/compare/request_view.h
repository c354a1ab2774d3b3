#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "weir/base/error.h"
#include "weir/probe/compare/capture.h"

// One request's part of the batches that a server captured. A dump says which axes are the batch
// and the lengths, as the model's graph showed. Sizes are never taken for a sign of that.
namespace weir::compare {

// Some rows of a request, and the batch that they ran in.
struct Part {
  std::filesystem::path folder;
  std::int64_t batch_samples = 0;
  Shape batch_lengths;
  RequestRows rows;
  std::size_t position = 0;  // Among the batch's parts.
};

using Parts = std::vector<Part>;  // In the request's own order, and never empty.

// The parts that `executions` have of the request called `id`. It fails if several requests are.
Result<Parts> find_request(std::span<const std::filesystem::path> executions, std::string_view id);

// Those, and the parts of the same request in the other executions of their run.
Parts with_other_parts(Parts parts);

// The same for a run that had just one request, or one execution and no requests.
Result<Parts> find_only_request(std::span<const std::filesystem::path> executions);

// The request as if it had run alone and whole: each tensor has its rows in order, cut to the
// longest, with zeros for padding. A tensor that can't be cut so is `uncut`, and has no values.
Execution read_request(const Parts& parts, Reach reach = Reach::anywhere);

// The same for one tensor, which was read from `bin_file`. It covers the rows in that execution.
Result<Tensor> request_view(const std::filesystem::path& bin_file, const Tensor& array,
                            std::string_view request);

}  // namespace weir::compare
