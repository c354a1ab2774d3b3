#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace weir {

// Shows transfers on standard error: a bar on a terminal, and otherwise a line for each tenth.
class ProgressBar {
 public:
  ProgressBar();
  ~ProgressBar() { end_line(); }

  void show(std::string_view label, std::int64_t done_bytes, std::int64_t total_bytes);

 private:
  void end_line();

  bool terminal_;
  bool line_open_ = false;
  std::string label_;
  int shown_step_ = -1;
};

}  // namespace weir
