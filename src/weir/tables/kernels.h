#pragma once

#include <span>

// The arithmetic of the rules, on the best instruction set that the CPU has. The spans of one call
// are of one length.
namespace weir::tables {

// into += scale * from
void add_scaled(std::span<float> into, float scale, std::span<const float> from);

void clamp(std::span<float> values, float least, float most);
bool all_finite(std::span<const float> values);
float mean_square(std::span<const float> values);

void adagrad_step(std::span<float> weights, std::span<float> squares,
                  std::span<const float> gradient, float rate, float epsilon);

struct AdamStep {
  float gain1;    // 1 - beta1
  float gain2;    // 1 - beta2
  float rate;     // learning rate / (1 - beta1^t)
  float unbias2;  // 1 / (1 - beta2^t)
  float epsilon;
};

// `moments` has the first moments and then the second.
void adam_step(std::span<float> weights, std::span<float> moments, std::span<const float> gradient,
               const AdamStep& step);

}  // namespace weir::tables
