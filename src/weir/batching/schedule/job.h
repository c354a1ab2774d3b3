#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "weir/base/clock.h"

// What the scheduler knows of requests and models: sizes and times, but no tensors.
namespace weir {

// How freely samples may be batched, from the safest to the freest.
enum class Mode : std::uint8_t {
  solo,        // Run whole: never merged, split, padded or filled.
  same_shape,  // Merged and split, but only with samples of equal lengths.
  padded,      // Padded as well.
};

std::string_view to_string(Mode mode);
std::optional<Mode> parse_mode(std::string_view name);

// The sizes of a sample's variable axes, such as {tokens} or {height, width}. Axes that always
// agree, like those of token ids and their mask, count as one length. Unused entries are 0.
inline constexpr std::size_t kMaxLengths = 8;
using Lengths = std::array<std::int64_t, kMaxLengths>;
using LengthSet = std::bitset<kMaxLengths>;

// The smallest lengths that both can be padded to.
Lengths covering(const Lengths& a, const Lengths& b);

// The elements of one sample in the largest of a model's inputs, by the sample's lengths.
struct Footprint {
  struct Input {
    std::int64_t fixed_elements = 1;
    std::vector<std::size_t> lengths;  // Indices into Lengths, each a factor.
  };
  std::vector<Input> inputs;

  [[nodiscard]] std::int64_t elements(const Lengths& lengths) const;
};

struct Policy {
  std::int64_t max_samples = 32;
  std::int64_t max_elements = std::int64_t{1} << 23;
  bool split = true;     // A request may be cut to fill a batch.
  bool overrun = false;  // The last request of a batch may take it past max_samples.
  bool filled = false;   // Every execution has max_samples samples, however few are real.
  Duration max_delay{};  // How long a batch with room left waits for more requests.
  LengthSet paddable;
  bool free_padding = false;  // So jobs run in their order, and only packed elements count.
  Footprint footprint;
  // Set for a runtime that replays the shapes it has seen. Batches are then rounded up to a few
  // sizes, and their lengths to at most these.
  std::optional<Lengths> bucket_limits;

  // The most samples of this size in one execution.
  [[nodiscard]] std::int64_t capacity(std::int64_t sample_elements) const;

  // The sizes at which a batch is run, and so costed.
  [[nodiscard]] Lengths run_lengths(Lengths lengths) const;
  [[nodiscard]] std::int64_t run_samples(std::int64_t samples, std::int64_t sample_elements) const;
};

using RequestId = std::uint64_t;

// 1 is served first, and a request with none comes last.
using Priority = std::uint64_t;
inline constexpr Priority kNoPriority = UINT64_MAX;

// Samples [begin, end) of a request, which have the same lengths. The views must outlive it.
struct Job {
  RequestId request = 0;
  Priority priority = kNoPriority;
  std::int64_t begin = 0;
  std::int64_t end = 0;
  Lengths lengths{};
  Mode mode = Mode::padded;
  // Jobs share a batch only when these bytes, their shared inputs, are equal.
  std::string_view batch_key;
  // For packed samples, the running total of elements before each sample and after the last.
  std::span<const std::int64_t> packed_elements;
  Time arrival;

  [[nodiscard]] std::int64_t samples() const { return end - begin; }
};

}  // namespace weir
