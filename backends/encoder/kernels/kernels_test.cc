#include <cmath>
#include <numbers>
#include <numeric>

#include "../layers/buffer.h"
#include "../testing.h"

namespace weir::encoder {
namespace {

using ::testing::FloatNear;
using ::testing::Pointwise;

class Kernel : public testing::OnEachInstructionSet {};

TEST_P(Kernel, NormalizesARowOfAnyWidth) {
  for (const std::size_t width : {1, 5, 16, 71, 200}) {
    std::vector<float> row = noise(width, 3);
    for (float& value : row) value += 10;
    const auto scale = noise(width);
    const auto bias = noise(width);
    const double mean = std::accumulate(row.begin(), row.end(), 0.0) / static_cast<double>(width);
    double variance = 1e-5;
    for (const float value : row) {
      variance += std::pow(value - mean, 2) / static_cast<double>(width);
    }
    std::vector<float> expected(width);
    for (std::size_t i = 0; i < width; ++i) {
      expected[i] =
          static_cast<float>(((row[i] - mean) / std::sqrt(variance) * scale[i]) + bias[i]);
    }
    kernels_.normalize(row.data(), width, {scale.data(), bias.data(), 1e-5F}, row.data());
    EXPECT_THAT(row, Pointwise(FloatNear(3e-6F), expected)) << width;
  }
}

double exact_curve(Curve curve, double x) {
  if (curve == Curve::relu) return std::max(x, 0.0);
  if (curve == Curve::silu) return x / (1 + std::exp(-x));
  if (curve == Curve::quick_gelu) return x / (1 + std::exp(-1.702 * x));
  if (curve != Curve::gelu_tanh) return x * std::erfc(-x / std::numbers::sqrt2) / 2;
  return x * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + (0.044715 * x * x * x)))) / 2;
}

TEST_P(Kernel, ActivatesToTheLastBitsAndKeepsANaN) {
  std::vector<float> row = {NAN, -1e6F, -200, 200, 1e6F};
  for (int i = -600; i < 600; ++i) row.push_back(static_cast<float>(i) / 50);
  for (const Curve curve : {Curve::gelu, Curve::gelu_coarse, Curve::gelu_tanh, Curve::quick_gelu,
                            Curve::silu, Curve::relu}) {
    std::vector<float> out(row.size());
    kernels_.activate(curve, row.data(), row.size(), out.data());
    EXPECT_TRUE(std::isnan(out[0]));
    for (std::size_t i = 1; i < row.size(); ++i) {
      const double expected = exact_curve(curve, row[i]);
      const double error = curve == Curve::gelu_coarse ? 2e-4 : 3e-7;
      ASSERT_NEAR(out[i], expected, error * std::max(1.0, std::abs(expected))) << row[i];
    }
  }
}

TEST_P(Kernel, SmoothingKeepsDotProductsAndSpreadsAnOutlier) {
  for (const std::size_t width : {7, 128, 300}) {
    std::vector<float> a = noise(width);
    const auto b = noise(width);
    a[3] = 1000;
    const std::vector<float> ones(width, 1);
    std::vector<float> x(round_up(width, kDepthMultiple), NAN);
    std::vector<float> y = x;
    kernels_.smooth(a.data(), ones.data(), width, x.data());
    kernels_.smooth(b.data(), ones.data(), width, y.data());
    EXPECT_NEAR(std::inner_product(x.begin(), x.end(), y.begin(), 0.0) / 16,
                std::inner_product(a.begin(), a.end(), b.begin(), 0.0), 1e-2);
    EXPECT_EQ(std::ranges::count_if(x, [](float value) { return std::abs(value) > 900; }), 16);
  }
}

std::vector<float> plain_attention(const AttentionBlock& block, std::size_t query) {
  std::vector<double> sums(block.depth);
  double total = 0;
  for (std::size_t key = 0; key < block.key_places.size(); ++key) {
    const int distance = block.key_places[key] - block.query_places[query];
    if (block.window >= 0 && std::abs(distance) > block.window) continue;
    if (block.causal && distance > 0) continue;
    const float* const asked = block.queries[query];
    double score = std::inner_product(asked, asked + block.depth, block.keys[key], 0.0);
    if (block.added != nullptr) score += block.added[(key * kWidestPanel) + query];
    score *= block.scale;
    if (block.bias != nullptr) score += block.bias[std::clamp(distance, -kBiasReach, kBiasReach)];
    total += std::exp(score);
    for (std::size_t i = 0; i < block.depth; ++i) sums[i] += std::exp(score) * block.values[key][i];
  }
  std::vector<float> result;
  result.reserve(sums.size());
  for (const double sum : sums) result.push_back(total > 0 ? static_cast<float>(sum / total) : 0);
  return result;
}

TEST_P(Kernel, AttendsAsThePlainFormulaDoes) {
  const auto bias = noise((2 * kBiasReach) + 1);
  for (int trial = 0; trial < 60; ++trial) {
    const std::size_t depth = between(1, 20);
    std::vector<std::int32_t> places(between(1, 110));
    for (std::int32_t at = 0; std::int32_t& place : places) {
      place = at += static_cast<int>(between(1, 3));
    }
    const std::size_t count = between(1, std::min(places.size(), kernels_.panel));
    const std::size_t first = between(0, places.size() - count);
    std::vector<float> values = noise(places.size() * 3 * depth, 1.5F);
    const Rows rows{values.data(), 3 * depth};
    const std::vector<float> added = noise(places.size() * kWidestPanel);
    const Buffer scratch(attention_scratch(depth) * sizeof(float));
    const AttentionBlock block{.queries = rows.from(first),
                               .keys = rows.from(0, depth),
                               .values = rows.from(0, 2 * depth),
                               .depth = depth,
                               .scale = 1 / std::sqrt(static_cast<float>(depth + 1)),
                               .query_places = std::span(places).subspan(first, count),
                               .key_places = std::span(places).first(between(0, places.size())),
                               .window = trial % 3 == 0 ? static_cast<int>(between(0, 60)) : -1,
                               .causal = trial % 5 < 2,
                               .bias = trial % 2 == 0 ? &bias[kBiasReach] : nullptr,
                               .added = trial % 4 < 2 ? added.data() : nullptr,
                               .scratch = scratch.data<float>()};
    std::vector<std::vector<float>> expected(count);
    for (std::size_t i = 0; i < count; ++i) expected[i] = plain_attention(block, i);
    kernels_.attend(block);
    for (std::size_t i = 0; i < count; ++i) {
      ASSERT_THAT(std::span(block.queries[i], depth), Pointwise(FloatNear(1e-5F), expected[i]))
          << trial;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Each, Kernel, Kernel::all(), Kernel::name);

}  // namespace
}  // namespace weir::encoder
