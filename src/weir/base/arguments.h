#pragma once

#include <algorithm>
#include <string>
#include <vector>

namespace weir {

// As exec and posix_spawn take arguments and variables: ended by a null. It points into `words`.
inline std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

}  // namespace weir
