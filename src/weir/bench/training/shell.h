#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "weir/base/error.h"
#include "weir/bench/training/section.h"

// What Weir writes for a recipe's shell to read.
namespace weir::training {

// One word of Bash that stands for `text`. Recipes say `eval $(...)` with no quotes, which splits
// and globs first, so the word holds no tab, line break, run of spaces or wildcard.
std::string shell_word(std::string_view text);

// "export key=value;", a line for each setting.
std::string as_exports(const Section& section);

// Makes `folder`, holding get_params_for_yaml.sh. That needs only a shell to print `section` of
// `yaml`, so it works in a container. For any other, it calls this program.
Status write_tools(const std::filesystem::path& folder, const std::filesystem::path& yaml,
                   const Section& section);

}  // namespace weir::training
