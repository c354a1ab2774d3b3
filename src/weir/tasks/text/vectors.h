#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "weir/tasks/text/settings.h"

// What turns a model's output for one text into its embedding or its scores. All are pure.
namespace weir {

// One vector from `tokens`, which holds rows of `width`, leaving out the first `skipped`. There
// must be a row after those.
std::vector<float> pool(Pooling pooling, std::span<const float> tokens, std::size_t width,
                        std::size_t skipped);

// Scales to a length of 1, unless all are zero.
void normalize(std::span<float> vector);

void apply_sigmoid(std::span<float> logits);
void apply_softmax(std::span<float> logits);

// The positions of `scores` from the highest down, and of equal ones in order. None may be NaN.
std::vector<std::size_t> ranking(std::span<const float> scores);

}  // namespace weir
