#pragma once

#include <string>
#include <string_view>

#include "weir/server/service.h"

namespace weir {

inline constexpr std::string_view kMetricsContentType = "text/plain; version=0.0.4; charset=utf-8";

// In Prometheus's text format. It is made from the statistics when asked for, so that it costs
// requests nothing. It reads folders, so it may block.
std::string metrics_text(Service& service);

}  // namespace weir
