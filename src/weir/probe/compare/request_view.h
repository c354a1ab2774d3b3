#pragma once

#include <filesystem>
#include <string_view>

#include "weir/base/error.h"
#include "weir/tensor/decode.h"

namespace weir {

// What one request contributed to `array`, which was read from `bin_file` in a dump of a batch.
//
// A dump does not say what an axis means, so this goes by sizes. The rows lie along the first axis
// as long as the batch or, failing that, the first that is a multiple of it, as in batch * heads.
// It fails if another axis is as likely. Every other axis as long as a padded one is cut to the
// request's longest row.
Result<Tensor> request_view(const std::filesystem::path& bin_file, const Tensor& array,
                            std::string_view request);

}  // namespace weir
