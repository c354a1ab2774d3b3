#pragma once

#include <nanobind/nanobind.h>

namespace weir::python {

// weir._core.Recorder. Its methods block, with the GIL released, and are for one thread at a time.
void bind_recorder(nanobind::module_& module);

}  // namespace weir::python
