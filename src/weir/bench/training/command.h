#pragma once

#include <map>
#include <string>
#include <vector>

namespace weir::training {

using Words = std::vector<std::string>;
using Variables = std::map<std::string, std::string>;

// A program to start. No shell reads any of it.
struct Command {
  std::string name;  // Of its log, and in messages: "rank0", "run", "mpirun".
  Words words;
  Variables variables;  // On top of this process's own.
};

}  // namespace weir::training
