#pragma once

#include "weir/base/error.h"

namespace weir {

// Has requests traced, if OpenTelemetry's variables name an endpoint or an exporter. It fails on a
// value that Weir does not support. Only a process's first success counts.
Status start_tracing();

// Blocks for up to two seconds, while the spans that have ended are sent.
void flush_traces();

}  // namespace weir
