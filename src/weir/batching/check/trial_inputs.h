#pragma once

#include <cstdint>
#include <optional>
#include <random>
#include <span>
#include <vector>

#include "weir/batching/check/flow.h"
#include "weir/batching/check/hints.h"
#include "weir/batching/execute/samples.h"

namespace weir {

// The kind of numbers in a trial request.
enum class Flavor : std::uint8_t {
  ordinary,  // Both signs, around 1.
  masked,    // The same, with one real position and then padding.
  positive,
  negative,
  tiny,
  large,  // Both signs, around 100.
  // Too wild for their own answers to be comparable, but their neighbours' must not notice.
  huge_positive,
  huge_negative,
  not_finite,
};

// Three sizes for each of a model's variable axes.
struct Ladder {
  Lengths low{};
  Lengths middle{};
  Lengths high{};
};

// Makes requests that a model is likely to accept: indices within their table, masks of ones then
// zeros, and small values wherever a value sets a size. The same ones on every run.
class TrialInputs {
 public:
  TrialInputs(const Contract& contract, std::span<const InputUse> uses, const Hints& hints);

  // The ladders to try, in order, until the model accepts one.
  [[nodiscard]] std::vector<Ladder> ladders() const;

  // Fixes the shared inputs, which must be equal in requests that run together.
  void share(const Lengths& lengths);

  Result<Samples> make(std::int64_t count, const Lengths& lengths, Flavor flavor);

 private:
  [[nodiscard]] Shape shape_of(std::size_t input, std::int64_t rows, const Lengths& lengths) const;
  Tensor fill(std::size_t input, Shape shape, Flavor flavor, const Lengths& lengths);
  double draw(std::size_t input, Flavor flavor);
  Tensor words(std::size_t input, Shape shape);
  std::vector<std::size_t> tile(std::size_t input, const Shape& given, const Shape& shape);
  std::vector<double> from_sample(std::size_t input, const Shape& shape, Flavor flavor);

  const Contract* contract_;
  std::span<const InputUse> uses_;
  std::vector<std::optional<Tensor>> samples_;
  std::vector<Tensor> shared_;
  std::mt19937_64 random_;
};

}  // namespace weir
