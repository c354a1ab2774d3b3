#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "weir/base/error.h"

namespace weir::training {

struct Setting {
  std::string key;    // Fit to be the name of a shell variable.
  std::string value;  // As typed. A list's items are joined by spaces.
  int line = 0;
};

// One framework's part of a recipe's YAML, such as pytorch_config.
struct Section {
  std::string name;
  std::vector<Setting> settings;

  // In any letter case. Null if the key is absent or its value is empty.
  [[nodiscard]] const Setting* find(std::string_view key) const;
};

// An error gives the line. Other sections need only be valid YAML.
Result<Section> parse_section(std::string text, std::string_view name);
Result<Section> read_section(const std::filesystem::path& file, std::string_view name);

}  // namespace weir::training
