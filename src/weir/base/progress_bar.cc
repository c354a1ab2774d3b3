#include "weir/base/progress_bar.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <format>
#include <utility>

#include "weir/base/log.h"
#include "weir/base/text.h"

namespace weir {

ProgressBar::ProgressBar() : terminal_(isatty(STDERR_FILENO) != 0) {}

void ProgressBar::show(std::string_view label, std::int64_t done_bytes, std::int64_t total_bytes) {
  constexpr std::size_t kWidth = 25;
  const double done = static_cast<double>(done_bytes) / 1e6;
  const double total = static_cast<double>(total_bytes) / 1e6;
  const double share = total > 0 ? std::clamp(done / total, 0.0, 1.0) : 1;
  // A small file is here too soon for its progress to matter.
  if (total < 1 && share < 1) return;
  const auto step = static_cast<int>(share * (terminal_ ? 500 : 10));
  if (label == label_ && step == shown_step_) return;
  if (label != label_) end_line();
  label_ = label;
  shown_step_ = step;

  const std::string figures =
      std::format("{:3}%  {:.1f} of {:.1f} MB", static_cast<int>(100 * share), done, total);
  if (!terminal_) {
    log::info("downloading {}: {}", label, figures);
    return;
  }
  const std::string filled(static_cast<std::size_t>(share * kWidth), '#');
  const std::string line =
      std::format("\r{:24.24} [{:.<{}}] {}", printable(label), filled, kWidth, figures);
  std::fputs(line.c_str(), stderr);
  line_open_ = true;
  if (share == 1) end_line();
}

void ProgressBar::end_line() {
  if (std::exchange(line_open_, false)) std::fputc('\n', stderr);
}

}  // namespace weir
