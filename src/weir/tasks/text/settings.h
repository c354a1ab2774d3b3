#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace weir {

// How the vectors of a text's tokens become one.
enum class Pooling : std::uint8_t {
  cls,
  max,
  mean,
  mean_sqrt_len,
  weighted_mean,
  last_token,
  splade
};

inline constexpr std::array<std::string_view, 7> kPoolingNames = {
    "cls", "max", "mean", "mean-sqrt-len", "weighted-mean", "last-token", "splade"};

inline std::string_view to_string(Pooling pooling) {
  return kPoolingNames[std::to_underlying(pooling)];
}

// The most that flags, weir.yaml and a model's own files may give as its maximum length.
inline constexpr std::int64_t kMaxLengthLimit = 1 << 20;

using Prompts = std::map<std::string, std::string>;  // By name, what goes in front of a text.

// How a model takes text. What is unset follows the model's own files.
struct TextSettings {
  std::vector<std::filesystem::path> folders;  // Where those files may be, nearest first.
  bool exported = true;                        // If not, no file can have been left out.
  std::optional<Pooling> pooling;
  std::optional<bool> normalize;
  std::optional<std::int64_t> max_length;
  bool truncate = true;
  Prompts prompts;
  std::optional<std::string> default_prompt_name;

  // Whether the user has said anything, and so expects the model to take text.
  [[nodiscard]] bool given() const {
    return pooling || normalize || max_length || !truncate || !prompts.empty() ||
           default_prompt_name;
  }
};

}  // namespace weir
