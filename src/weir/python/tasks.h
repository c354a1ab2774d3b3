#pragma once

#include <nanobind/nanobind.h>

#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "weir/python/session.h"

// Requests of text and images, and their results as plain tuples and lists.
namespace weir::python {

using PythonText = std::variant<std::string, std::pair<std::string, std::string>, TokenIds>;

void bind_task_request(nanobind::module_& module);

RequestHandle run_task(const Session& session, const std::string& model, TaskRequest request,
                       std::vector<PythonText> texts, const std::vector<nanobind::bytes>& images,
                       std::optional<Priority> priority, std::optional<double> timeout,
                       nanobind::object done);

}  // namespace weir::python
