#include "weir/tensor/statistics/summary.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>
#include <ranges>

#include "weir/base/each_target.h"
#include "weir/tensor/testing.h"

namespace weir::testing {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInf = std::numeric_limits<double>::infinity();
constexpr std::array kFloats = {DType::fp16, DType::bf16, DType::fp32, DType::fp64};

Doubles noise(std::size_t count, double mean, double deviation) {
  std::mt19937 random(count);
  std::normal_distribution normal(mean, deviation);
  Doubles values(count);
  std::ranges::generate(values, [&] { return normal(random); });
  return values;
}

std::optional<std::int64_t> first(const Doubles& values, bool (*is_wanted)(double)) {
  const auto found = std::ranges::find_if(values, is_wanted);
  return found == values.end() ? std::nullopt : std::optional(found - values.begin());
}

void expect_figures(const Summary::Finite& figures, const Doubles& finite) {
  long double sum = 0;
  long double squares = 0;
  for (const long double value : finite) {
    sum += value;
    squares += value * value;
  }
  const auto mean = static_cast<double>(sum / finite.size());
  const auto norm = static_cast<double>(std::sqrt(squares));
  EXPECT_EQ(figures.min, std::ranges::min(finite));
  EXPECT_EQ(figures.max, std::ranges::max(finite));
  EXPECT_NEAR(figures.mean, mean, 1e-7 * std::abs(mean));
  EXPECT_NEAR(figures.norm, norm, 1e-7 * norm);
}

// Against a plain loop in long double.
void expect_right(DType dtype, const Doubles& unrounded, int threads = 1) {
  SCOPED_TRACE(std::format("{} of {}", unrounded.size(), to_string(dtype)));
  Doubles values = to_doubles(from_doubles(dtype, {std::ssize(unrounded)}, unrounded));
  const Summary summary = summarize(unaligned(dtype, unrounded), threads);
  EXPECT_EQ(summary.zeros, std::ranges::count(values, 0));
  EXPECT_EQ(summary.pos_inf, std::ranges::count(values, kInf));
  EXPECT_EQ(summary.neg_inf, std::ranges::count(values, -kInf));
  EXPECT_EQ(summary.first_nan, first(values, std::isnan));
  EXPECT_EQ(summary.first_inf, first(values, std::isinf));
  EXPECT_EQ(summary.nan, std::erase_if(values, [](double x) { return std::isnan(x); }));
  std::erase_if(values, [](double x) { return std::isinf(x); });
  ASSERT_EQ(summary.finite.has_value(), !values.empty());
  if (summary.finite) expect_figures(*summary.finite, values);
}

using Summarize = OnEachTarget;
INSTANTIATE_TEST_SUITE_P(On, Summarize, OnEachTarget::targets(), OnEachTarget::name);

TEST_P(Summarize, TakesEveryTypeAndLength) {
  for (auto type = std::to_underlying(DType::boolean); DType{type} != DType::bytes; ++type) {
    for (const std::size_t count : {0, 1, 7, 63, 64, 65, 1025, 8192 + 64 + 3}) {
      expect_right(DType{type}, noise(count, 0, 40));
    }
  }
}

TEST_P(Summarize, FindsTheExtremesOfValuesOfOneSign) {
  for (const DType dtype : kFloats) {
    for (const double mean : {-100, 100}) expect_right(dtype, noise(256, mean, 10));
    for (const double constant : {0.0, -0.0, 0.1}) expect_right(dtype, Doubles(8192, constant));
  }
}

TEST_P(Summarize, KeepsItsDigitsAtEveryScale) {
  for (const double scale : {1e37, 1e30, 1e-30, 1e-39}) {
    expect_right(DType::fp32, noise(3000, 0, scale));
    expect_right(DType::bf16, noise(3000, 0, scale));
  }
  for (const double scale : {1e4, 1e-6}) expect_right(DType::fp16, noise(3000, 0, scale));
  for (const double scale : {1e305, 1e-300, 1e-312}) {
    expect_right(DType::fp64, noise(3000, 0, scale));
  }
}

TEST_P(Summarize, KeepsTheMeanOfValuesThatCancel) {
  Doubles values = noise(10'000, 0, 1000);
  values.append_range(Doubles(values) | std::views::transform(std::negate()));
  values.push_back(0.125);
  for (const DType dtype : kFloats) expect_right(dtype, values);
}

TEST_P(Summarize, FindsASpecialValueWhereverItIs) {
  for (const DType dtype : kFloats) {
    for (std::size_t at = 0; at < 67; ++at) {
      for (const double special : {kNan, -kNan, kInf, -kInf, -0.0, 99.0, -99.0}) {
        Doubles values = noise(67, 0, 1);
        values[at] = special;
        expect_right(dtype, values);
      }
    }
  }
}

TEST_P(Summarize, HasNoFiguresWithoutAFiniteValue) {
  expect_right(DType::fp32, Doubles(100, kNan));
  expect_right(DType::fp16, {-kInf, kNan, kInf});
  EXPECT_FALSE(summarize(from_strings({}, std::vector<std::string_view>{"a"})).finite);
}

TEST(SummarizeOnThreads, ReportsTheFirstOfAllParts) {
  Doubles values(3 << 20, 0.5);
  values[1'500'000] = values[3'000'000] = kNan;
  values[2'500'000] = -kInf;
  values.back() = 7;
  expect_right(DType::fp32, values, 4);
}

}  // namespace
}  // namespace weir::testing
