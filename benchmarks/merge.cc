// Times the merging of dense pushes against memcpy, on vectors far larger than the caches, and
// prints JSON.

#include <algorithm>
#include <cstring>
#include <print>
#include <vector>

#include "weir/base/clock.h"
#include "weir/tables/accessor.h"

namespace weir {
namespace {

constexpr std::size_t kFloats = tables::kMaxDenseDim;
constexpr int kRounds = 31;

// Gigabytes of one vector a second.
template <typename Work>
double speed(Work work) {
  const Time start = Clock::now();
  work();
  return kFloats * sizeof(float) / to_seconds(Clock::now() - start) / 1e9;
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

}  // namespace
}  // namespace weir

int main() {  // NOLINT(bugprone-exception-escape): running out of memory may end a benchmark.
  using namespace weir;
  const auto accessor = tables::make_accessor({.kind = tables::Kind::dense, .dim = kFloats});
  std::vector<float> into(kFloats);
  const std::vector<float> pushed(kFloats, 1);
  std::vector<double> copies;
  std::vector<double> merges;
  for (int round = 0; round < kRounds; ++round) {
    copies.push_back(
        speed([&] { std::memcpy(into.data(), pushed.data(), kFloats * sizeof(float)); }));
    merges.push_back(speed([&] { accessor->merge(into, pushed); }));
  }
  std::println(R"({{"memcpy_gb_per_s": {}, "merge_gb_per_s": {}}})", median(copies),
               median(merges));
  return std::ranges::count(into, 2.0F) == kFloats ? 0 : 1;
}
