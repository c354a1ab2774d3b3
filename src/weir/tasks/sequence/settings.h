#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "weir/base/clock.h"
#include "weir/tensor/tensor.h"

namespace weir {

inline constexpr std::int64_t kMaxSequencesLimit = 1'000'000;

// An input by which the server tells a model of a step's place in its sequence.
struct SequenceControl {
  enum class Kind : std::uint8_t { start, ready, end, id };  // In the order of Triton's.

  Kind kind = Kind::start;
  std::string input;
  DType dtype = DType::fp32;
  std::array<double, 2> false_true = {0, 1};
};

// An output that becomes an input of the sequence's next step.
struct SequenceState {
  std::string input;
  std::string output;
  bool shown = false;  // Clients get the output too.
  std::optional<Shape> initial_shape;
  std::optional<std::filesystem::path> initial_file;  // Its elements, if they are not zeros.
  std::optional<Tensor> initial;
};

struct SequenceSettings {
  bool enabled = false;
  std::vector<SequenceControl> controls;
  std::vector<SequenceState> states;
  Duration max_idle = std::chrono::minutes(1);
  std::int64_t max_open = 10'000;

  // Only a config sets these.
  bool one_sample = false;  // In each step.
  bool fixed_rows = false;
  std::optional<std::int64_t> slots;  // Of each of a script's instances.
};

}  // namespace weir
