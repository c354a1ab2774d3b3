#pragma once

#include <filesystem>
#include <string_view>

#include "weir/base/error.h"

// An alias is an operator's id and a file's name: "0_2_outtensor0.bin" stands for
// 0_*/2_*/after/outtensor0.bin, in the same execution.
namespace weir {

bool is_alias(std::string_view data);

// The file that `alias` stands for, when it is written in the .bin at `from`.
Result<std::filesystem::path> find_alias(const std::filesystem::path& from, std::string_view alias);

}  // namespace weir
