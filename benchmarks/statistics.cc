// How fast summarize() is on one core, against a plain read of the same bytes. Prints JSON.

#include <algorithm>
#include <cstring>
#include <print>
#include <random>
#include <vector>

#include "weir/base/clock.h"
#include "weir/base/instruction_sets.h"
#include "weir/base/json.h"
#include "weir/tensor/statistics/summary.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "statistics.cc"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace weir::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// The widest loads that the CPU has, and only enough work to keep them from being optimised away.
template <bool prefetch>
std::uint8_t read(std::span<const std::byte> bytes) {
  const hn::ScalableTag<std::uint8_t> tag;
  const auto* data = reinterpret_cast<const std::uint8_t*>(bytes.data());
  auto even = hn::Zero(tag);
  auto odd = even;
  for (std::size_t line = 0; line < bytes.size(); line += 128) {
    if (prefetch) {
      hwy::Prefetch(data + line + 2048);
      hwy::Prefetch(data + line + 2048 + 64);
    }
    for (std::size_t i = line; i < line + 64; i += hn::Lanes(tag)) {
      even = hn::Xor(even, hn::LoadU(tag, data + i));
      odd = hn::Xor(odd, hn::LoadU(tag, data + i + 64));
    }
  }
  return hn::ReduceMax(tag, hn::Xor(even, odd));
}

std::uint8_t plain_read(std::span<const std::byte> bytes, bool prefetch) {
  return prefetch ? read<true>(bytes) : read<false>(bytes);
}

}  // namespace
}  // namespace weir::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weir {
namespace {

HWY_EXPORT(plain_read);

constexpr std::size_t kLargeBytes = std::size_t{512} << 20U;
constexpr std::size_t kCachedBytes = std::size_t{128} << 10U;
constexpr int kRounds = 11;

// Normally distributed values, repeating after kCachedBytes.
Tensor noise(DType dtype) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): every run reads the same.
  std::normal_distribution normal;
  std::vector<double> values(kCachedBytes / element_size(dtype));
  std::ranges::generate(values, [&] { return normal(random); });
  const Tensor period = from_doubles(dtype, {std::ssize(values)}, values);
  TensorBuilder all(dtype, {kLargeBytes / kCachedBytes, std::ssize(values)});
  for (std::size_t at = 0; at < kLargeBytes; at += kCachedBytes) {
    std::memcpy(&all.bytes()[at], period.bytes().data(), kCachedBytes);
  }
  return std::move(all).finish();
}

Tensor first(const Tensor& array, std::int64_t count) {
  return {array.dtype(), {count}, array.bytes().data(), nullptr};
}

template <typename Work>
double seconds_each(std::size_t repeats, Work work) {
  const Time start = Clock::now();
  for (std::size_t i = 0; i < repeats; ++i) hwy::PreventElision(work());
  return to_seconds(Clock::now() - start) / static_cast<double>(repeats);
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

// The three take turns, so that they meet the same machine. The faster way to read is the baseline.
Json race(const Tensor& array) {
  const auto speed = [&](auto work) {
    const double seconds = seconds_each(kLargeBytes / array.bytes().size(), work);
    return static_cast<double>(array.bytes().size()) / seconds / 1e9;
  };
  std::vector<double> reads;
  std::vector<double> prefetched_reads;
  std::vector<double> summaries;
  for (int round = 0; round < kRounds; ++round) {
    const auto read = HWY_DYNAMIC_POINTER(plain_read);
    reads.push_back(speed([&] { return read(array.bytes(), false); }));
    prefetched_reads.push_back(speed([&] { return read(array.bytes(), true); }));
    summaries.push_back(speed([&] { return summarize(array).zeros; }));
  }
  const double read = std::max(median(reads), median(prefetched_reads));
  return {{"ratio", median(summaries) / read},
          {"statistics_gb_per_s", median(summaries)},
          {"read_gb_per_s", read}};
}

Json measure(DType dtype) {
  const Tensor array = noise(dtype);
  const Tensor tiny = first(array, 8);
  Json figures = race(array);
  figures["in_cache"] = race(first(array, array.shape().back()));
  figures["ns_for_8_elements"] = 1e9 * seconds_each(100'000, [&] { return summarize(tiny).zeros; });
  return figures;
}

}  // namespace
}  // namespace weir

int main() {  // NOLINT(bugprone-exception-escape): running out of memory may end a benchmark.
  using weir::DType;
  const weir::Json report = {
      {"instruction_set", hwy::TargetName(hwy::SupportedAndGeneratedTargets().front())},
      {"bytes", weir::kLargeBytes},
      {"fp32", weir::measure(DType::fp32)},
      {"fp16", weir::measure(DType::fp16)},
      {"bf16", weir::measure(DType::bf16)}};
  std::println("{}", report.dump(2));
}
#endif
