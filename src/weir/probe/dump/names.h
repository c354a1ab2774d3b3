#pragma once

#include <span>
#include <string>
#include <string_view>

#include "weir/backend/operator.h"

// How a dump spells an operator. Names come from model files, and can be anything.
namespace weir {

// Short, of letters, digits, '.', '_' and '-', and starting with a letter or a digit: safe as a
// file's name and as a field of a spreadsheet.
std::string safe_name(std::string_view name);

std::string id_of(std::span<const Step> path);      // 3_5_2
std::string name_of(std::span<const Step> path);    // loop/iteration/log
std::string folder_of(std::span<const Step> path);  // 3_loop/5_iteration/2_log

}  // namespace weir
