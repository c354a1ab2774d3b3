#pragma once

#include <opentelemetry/trace/tracer.h>

#include "weir/server/request_record.h"

namespace weir {

// Makes Weir's spans out of OpenTelemetry's.
RequestRecord::Tracer tracer_on(
    opentelemetry::nostd::shared_ptr<opentelemetry::trace::Tracer> tracer);

}  // namespace weir
