#pragma once

#include <CLI/CLI.hpp>
#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "weir/base/text.h"

namespace weir::cli {

inline std::string ignore_separators(std::string word) {
  std::erase_if(word, [](char c) { return c == '-' || c == '_'; });
  return word;
}

// A flag that takes one of `names`, which are in the order of Choice's enumerators.
template <typename Choice, typename Target>
CLI::Option* add_choice(CLI::App& command, const char* flag, Target& target,
                        std::span<const std::string_view> names) {
  const std::vector<std::string> choices(names.begin(), names.end());
  const auto choose = [&target, names](const std::string& name) {
    target = static_cast<Choice>(std::ranges::find(names, name) - names.begin());
  };
  return command.add_option_function<std::string>(flag, choose, comma_list(names, std::identity()))
      ->type_name("NAME")
      ->transform(CLI::IsMember(choices, CLI::ignore_case, ignore_separators).description(""));
}

}  // namespace weir::cli
