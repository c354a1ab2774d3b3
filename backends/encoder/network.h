#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <vector>

#include "layers/pass.h"

namespace weir::encoder {

// In the order of the interface's constants.
enum class Precision : std::uint8_t { fp32, half, int8 };

Format format_for(Precision precision, const Kernels& kernels);

// A model's files, known to hold every weight that its architecture calls for.
struct Files {
  // `weights` is a safetensors file, or an index of them, with config.json beside it.
  // `task` is WeirLoadOptions::task.
  explicit Files(const std::filesystem::path& weights, const char* task = nullptr);
  // Throws what the constructor would. If the weights are not there, it judges config.json alone.
  static void inspect(const std::filesystem::path& weights);

  Checkpoint checkpoint;
  Architecture architecture;
};

// A model, ready to run. Immutable once it is loaded.
struct Network {
  // It has no sublayers yet.
  Network(const std::filesystem::path& weights, const char* task, const Kernels& kernels,
          Team& team);
  Network(const Network&) = delete;
  Network& operator=(const Network&) = delete;

  // From the files, afresh.
  [[nodiscard]] Sublayer load(std::size_t sublayer, Precision precision, const InputSizes& sizes,
                              Team& team) const;

  // Of the matrices and the words' table, beside which the rest is nothing.
  [[nodiscard]] std::size_t weight_bytes() const;

  Files files;
  Frame frame;
  std::vector<Sublayer> sublayers;
};

}  // namespace weir::encoder
