#pragma once

#include <span>
#include <vector>

#include "network.h"

namespace weir::encoder {

// Cosines to FP32.
struct Accuracy {
  double mean = 1;
  double least = 1;
};

struct Calibration {
  std::vector<Precision> precisions;  // Of each sublayer.
  Accuracy accuracy;
};

// Loads the sublayers of `network` in `precision`, smoothed for `samples`. Then it raises those
// that lose most, until what `pool` makes of the samples is near enough to FP32. FP32 needs no
// samples.
Calibration load_sublayers(Network& network, Precision precision, std::span<const Sample> samples,
                           Pool pool, Team& team);

}  // namespace weir::encoder
