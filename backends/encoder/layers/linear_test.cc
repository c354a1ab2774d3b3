#include "linear.h"

#include <cmath>
#include <numeric>

#include "../testing.h"

namespace weir::encoder {
namespace {

class Multiplication : public testing::OnEachInstructionSet {
 protected:
  // The largest error of any result, as a share of the lengths of its row and its column.
  double error_of(Format format, std::vector<float> rows, const std::vector<float>& weights,
                  std::size_t inputs) {
    const std::size_t count = rows.size() / inputs;
    const std::size_t outputs = weights.size() / inputs;
    const auto bias = noise(outputs);
    testing::SafetensorsFile file;
    file.add("m.weight", {std::ssize(weights)}, weights);
    file.add("m.bias", {std::ssize(bias)}, bias);
    folder_.write("model.safetensors", file.bytes());
    const Checkpoint checkpoint(folder_.path() / "model.safetensors");
    const Linear linear({{"m"}, inputs, outputs}, format, std::vector<float>(inputs, 1),
                        {kernels_, checkpoint, team_});

    const std::size_t depth = round_up(inputs, kDepthMultiple);
    std::vector<std::byte> bytes((count + kRowsOverread) * 2 * depth);
    std::vector<float> scales(count);
    std::vector<float> scratch(depth);
    const OperandRows operand{bytes.data(), 2 * depth, scales.data()};
    const Rows in{rows.data(), inputs};
    for (std::size_t row = 0; row < count; ++row) {
      linear.prepare(in[row], scratch.data(), operand, row);
    }
    std::vector<float> results(count * round_up(outputs, kWidestPanel), 5);
    const Rows out{results.data(), round_up(outputs, kWidestPanel)};
    linear.multiply(in, operand, count, out, true, team_);

    const auto dot = [&](const float* a, const float* b) {
      return std::inner_product(a, a + inputs, b, 0.0);
    };
    double worst = 0;
    for (std::size_t i = 0; i < count * outputs; ++i) {
      const float* const row = in[i / outputs];
      const float* const column = &weights[i % outputs * inputs];
      const double result = out[i / outputs][i % outputs];
      if (std::isnan(result)) return result;
      const double error = result - 5 - bias[i % outputs] - dot(row, column);
      worst =
          std::max(worst, std::abs(error) / std::sqrt(1 + (dot(row, row) * dot(column, column))));
    }
    return worst;
  }

  [[nodiscard]] std::array<std::pair<Format, double>, 3> formats() const {
    return {{{Format::fp32, 2e-6},
             {kernels_.half, kernels_.half == Format::bf16 ? 8e-3 : 2e-4},
             {kernels_.int8, 3e-2}}};
  }

 private:
  weir::testing::ScratchFolder folder_;
  Team team_{1};
};

TEST_P(Multiplication, IsRightAtAnySize) {
  for (const auto& [format, error] : formats()) {
    for (const std::size_t rows : {1, 2, 3, 4, 5, 13, 17, 40}) {
      const std::size_t inputs = between(8, 150);
      EXPECT_LT(error_of(format, noise(rows * inputs), noise(between(1, 70) * inputs), inputs),
                error)
          << std::to_underlying(format) << " " << rows;
    }
  }
}

// After smoothing, these rows are all of the largest integer, and of one sign.
TEST_P(Multiplication, NoSumOverflows) {
  constexpr std::size_t kInputs = 8192;
  std::vector<float> both_signs(2 * kInputs);
  for (std::size_t i = 0; i < both_signs.size(); ++i) {
    if (i % kDepthMultiple < 8) both_signs[i] = i < kInputs ? 1 : -1;
  }
  // They all round the same way too, so the bound is loose. An overflow would be an error of 1.
  for (const auto& [format, error] : formats()) {
    EXPECT_LT(error_of(format, both_signs, both_signs, kInputs), 0.03)
        << std::to_underlying(format);
  }
}

TEST_P(Multiplication, CarriesANaNOnEitherSide) {
  std::vector<float> bad = noise(20);
  bad[7] = NAN;
  for (const auto& [format, error] : formats()) {
    EXPECT_TRUE(std::isnan(error_of(format, bad, noise(20), 20)));
    EXPECT_TRUE(std::isnan(error_of(format, noise(20), bad, 20)));
    EXPECT_LT(error_of(format, std::vector<float>(20), std::vector<float>(20), 20), error);
  }
}

INSTANTIATE_TEST_SUITE_P(Each, Multiplication, Multiplication::all(), Multiplication::name);

}  // namespace
}  // namespace weir::encoder
