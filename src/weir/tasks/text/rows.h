#pragma once

#include <span>

// Folds a row-major matrix into one row, with the CPU's vector instructions. The rows are taken in
// order, so equal inputs give equal bits. Each is as wide as the last argument.
namespace weir {

// Adds each row times its weight.
void add_weighted_rows(std::span<const float> rows, std::span<const float> weights,
                       std::span<float> sum);

// Unlike std::max, it lets no NaN go unseen.
void raise_to_rows(std::span<const float> rows, std::span<float> highest);

}  // namespace weir
