#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "weir/base/json.h"

namespace weir::encoder {

// An object of config.json. A key that is absent or null has the default of Hugging Face's
// transformers, which the caller gives. One of the wrong kind throws, naming the key.
class Config {
 public:
  static constexpr std::size_t kMaxWidth = 1 << 16;

  static Config read(const std::filesystem::path& file);
  explicit Config(Json object, std::string path = "");

  [[nodiscard]] bool has(const char* key) const;
  [[nodiscard]] bool is_text(const char* key) const { return has(key) && object_[key].is_string(); }
  [[nodiscard]] std::size_t index(const char* key, std::size_t otherwise, std::size_t most) const;
  [[nodiscard]] std::size_t size(const char* key, std::size_t otherwise,
                                 std::size_t most = kMaxWidth) const;  // At least 1.
  // Nothing if it is absent or below 1, which is how some configs turn a thing off.
  [[nodiscard]] std::optional<std::size_t> size_if_any(const char* key) const;
  [[nodiscard]] std::vector<std::size_t> indices(const char* key, std::size_t most) const;
  [[nodiscard]] double number(const char* key, double otherwise) const;  // At least 0.
  [[nodiscard]] bool flag(const char* key, bool otherwise) const;
  [[nodiscard]] std::string text(const char* key, const char* otherwise) const;
  [[nodiscard]] std::vector<std::string> texts(const char* key) const;
  [[nodiscard]] Config object(const char* key) const;  // Empty if it is absent.
  [[nodiscard]] std::vector<std::string> keys() const;

  // For a key of which only this value is implemented.
  void expect(const char* key, const Json& value) const;
  [[noreturn]] void refuse(const char* key, const std::string& why) const;

 private:
  Json object_;
  std::string path_;  // The keys that lead here, each with a dot.
};

}  // namespace weir::encoder
