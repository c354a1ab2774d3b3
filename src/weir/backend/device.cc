#include "weir/backend/device.h"

#include <algorithm>
#include <format>
#include <ranges>

#include "weir/base/text.h"

namespace weir {

std::optional<Devices> parse_devices(std::string_view text) {
  const std::string spelling = lower(trim(text));
  if (spelling == "cpu") return Devices{Device()};
  if (spelling == "cuda" || spelling == "gpu") return Devices{{Device::Type::cuda, 0}};
  Devices devices;
  for (const auto item : std::views::split(spelling, ',')) {
    std::string_view number = trim(std::string_view(item));
    if (number.starts_with("cuda:") || number.starts_with("gpu:")) {
      number.remove_prefix(number.find(':') + 1);
    } else if (devices.empty()) {
      return std::nullopt;
    }
    const Device device{Device::Type::cuda, parse_number<int>(number).value_or(-1)};
    if (device.index < 0 || device.index >= kMaxGpus || std::ranges::contains(devices, device)) {
      return std::nullopt;
    }
    devices.push_back(device);
  }
  return devices.empty() ? std::nullopt : std::optional(devices);
}

std::string to_string(Device device) {
  return device.type == Device::Type::cpu ? "cpu" : std::format("cuda:{}", device.index);
}

}  // namespace weir
