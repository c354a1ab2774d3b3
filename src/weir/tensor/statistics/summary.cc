#include "weir/tensor/statistics/summary.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <thread>
#include <vector>

#include "weir/tensor/statistics/tally.h"

namespace weir {
namespace {

// A block that the fast kernel declines is still in the cache when it is read again.
constexpr std::int64_t kBlock = 8192;
constexpr std::int64_t kDecodedBlock = 1024;

// Starting a thread costs about as much as reading a tenth of this.
constexpr std::int64_t kElementsPerThread = 1 << 20;

struct Totals {
  Tally tally;
  std::optional<std::int64_t> first_nan;
  std::optional<std::int64_t> first_inf;

  void add(const Totals& later) {
    tally.min = std::min(tally.min, later.tally.min);
    tally.max = std::max(tally.max, later.tally.max);
    tally.sum += later.tally.sum;
    tally.squares += later.tally.squares;
    tally.nan += later.tally.nan;
    tally.pos_inf += later.tally.pos_inf;
    tally.neg_inf += later.tally.neg_inf;
    tally.zeros += later.tally.zeros;
    if (!first_nan) first_nan = later.first_nan;
    if (!first_inf) first_inf = later.first_inf;
  }
};

void add_decoded(const Tensor& array, std::int64_t begin, std::int64_t end, Totals& totals) {
  std::array<double, kDecodedBlock> buffer;
  for (; begin < end; begin += kDecodedBlock) {
    const auto values = std::span(buffer).first(std::min(end - begin, kDecodedBlock));
    decode(array, begin, values);
    const Tally tally = tally_doubles(values);
    totals.add({tally});
    const auto first = [&](auto is_wanted) {
      return begin + (std::ranges::find_if(values, is_wanted) - values.begin());
    };
    if (!totals.first_nan && tally.nan > 0) {
      totals.first_nan = first([](double value) { return std::isnan(value); });
    }
    if (!totals.first_inf && tally.pos_inf + tally.neg_inf > 0) {
      totals.first_inf = first([](double value) { return std::isinf(value); });
    }
  }
}

Totals total(const Tensor& array, std::int64_t begin, std::int64_t end) {
  Totals totals;
  while (end - begin >= kTallyStep) {
    const std::int64_t count = std::min(kBlock, (end - begin) / kTallyStep * kTallyStep);
    if (const auto tally = tally_finite(array, begin, count)) {
      totals.add({*tally});
    } else {
      add_decoded(array, begin, begin + count, totals);
    }
    begin += count;
  }
  add_decoded(array, begin, end, totals);
  return totals;
}

Totals total_in_parts(const Tensor& array, std::int64_t count, std::int64_t parts) {
  std::vector<Totals> totals(parts);
  const auto work = [&](std::int64_t part) {
    totals[part] = total(array, count * part / parts, count * (part + 1) / parts);
  };
  {
    std::vector<std::jthread> threads;
    threads.reserve(parts - 1);
    for (std::int64_t part = 1; part < parts; ++part) threads.emplace_back(work, part);
    work(0);
  }
  Totals all;
  for (const Totals& part : totals) all.add(part);
  return all;
}

}  // namespace

Summary summarize(const Tensor& array, int threads) {
  if (array.dtype() == DType::bytes) return {};
  const std::int64_t count = element_count(array.shape());
  const std::int64_t parts = std::min<std::int64_t>(threads, count / kElementsPerThread);
  const auto [tally, first_nan, first_inf] =
      parts > 1 ? total_in_parts(array, count, parts) : total(array, 0, count);

  Summary summary{.nan = tally.nan,
                  .pos_inf = tally.pos_inf,
                  .neg_inf = tally.neg_inf,
                  .zeros = tally.zeros,
                  .first_nan = first_nan,
                  .first_inf = first_inf};
  if (const std::int64_t finite = count - tally.nan - tally.pos_inf - tally.neg_inf; finite > 0) {
    summary.finite = {.min = tally.min,
                      .max = tally.max,
                      .mean = static_cast<double>(tally.sum / finite),
                      .norm = static_cast<double>(std::sqrt(tally.squares))};
  }
  return summary;
}

}  // namespace weir
