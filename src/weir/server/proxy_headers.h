#pragma once

#include <array>

namespace weir {

// A request that has one of these came through a proxy, so its client need not be on this machine.
inline constexpr std::array kProxyHeaders{
    "forwarded", "via", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip"};

}  // namespace weir
