#include "weir/probe/settings_watch.h"

#include <chrono>
#include <utility>

#include "weir/base/cpu.h"
#include "weir/base/file.h"
#include "weir/base/log.h"
#include "weir/base/sleep.h"

namespace weir {

SettingsWatch::SettingsWatch(std::filesystem::path file,
                             std::function<void(const ProbeSettings&)> apply)
    : file_(std::move(file)), apply_(std::move(apply)) {
  look();
  thread_ = std::jthread([this](const std::stop_token& stop) {
    name_this_thread("weir-settings");
    while (sleep_unless_stopped(std::chrono::seconds(1), stop)) look();
  });
}

void SettingsWatch::look() {
  const auto text = read_text(file_, kMaxProbeSettingsBytes);
  const std::string& now = text ? *text : text.error().message;
  if (std::exchange(seen_, now) == now) return;
  if (const auto settings = text.and_then(parse_probe_settings)) {
    apply_(*settings);
    log::info("the probe now follows {}", file_.string());
  } else {
    log::error("{}: {}; the probe keeps its settings", file_.string(), settings.error().message);
  }
}

}  // namespace weir
