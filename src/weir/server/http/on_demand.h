#pragma once

#include <functional>
#include <string>

#include "weir/server/http/router.h"

namespace weir::http {

// Says which model a request needs.
using Wanted = std::function<Result<std::string>(const Visit&)>;

inline Result<std::string> named_in_path(const Visit& visit) { return visit.model.name; }

// The same route, but where models load on demand, it acts once its model is loaded, and keeps that
// from being evicted until it has responded.
Route once_loaded(Service& service, Route route, Wanted wanted = named_in_path);

}  // namespace weir::http
