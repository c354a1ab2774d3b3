#pragma once

#include <filesystem>
#include <optional>

#include "weir/base/json.h"
#include "weir/model/servable.h"

// The part of `weir check` that sets a lower precision beside FP32.
namespace weir::cli {

// What the user has given to measure on, if anything.
struct PrecisionInputs {
  std::optional<std::filesystem::path> texts;  // One on each line.
  std::vector<std::filesystem::path> images;
};

struct PrecisionCheck {
  PrecisionReport loaded;
  const char* kind;  // "texts" or "images".
  std::size_t count;
  double mean_cosine;
  double least_cosine;
  double speed_up;
};

// On those, or else on Weir's own. Nothing for a model in FP32. Blocks.
Result<std::optional<PrecisionCheck>> check_precision(const Servable& model,
                                                      const PrecisionInputs& given);

void print(const PrecisionCheck& check);

// Into the "precision" of the check's JSON, in place of what was measured at load.
void add_figures(const PrecisionCheck& check, Json& precision);

}  // namespace weir::cli
