#include "weir/python/recording.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "weir/probe/recorder.h"
#include "weir/python/refusal.h"
#include "weir/python/tensors.h"
#include "weir/tensor/files/bin.h"

namespace weir::python {
namespace {

using PythonStep = std::tuple<std::int64_t, std::string, std::string>;
// Name, type of element, shape, elements, and whether it is a weight.
using PythonOperand = std::tuple<std::string, std::string, Shape, RawBytes, bool>;

// The operands borrow their elements. One of a type that dumps don't have is left out.
Result<std::vector<Operand>> to_operands(const std::vector<PythonOperand>& given) {
  std::vector<Operand> operands;
  for (const auto& [name, type, shape, bytes, constant] : given) {
    const auto dtype = dtype_named(type);
    if (!dtype || dtype == DType::bytes) continue;
    WEIR_LET(const std::int64_t count, checked_element_count(shape));
    if (bytes.size() != packed_size(*dtype, count)) {
      return invalid("{} bytes are not a {} {}", bytes.size(), type, to_string(shape));
    }
    operands.push_back({name, {*dtype, shape, bytes.data(), nullptr}, constant});
  }
  return operands;
}

void record(Recorder& recorder, const std::vector<PythonStep>& path, const std::string& type,
            const std::vector<PythonOperand>& inputs, const std::vector<PythonOperand>& outputs) {
  Operator ran{.type = type,
               .inputs = value_of(to_operands(inputs)),
               .outputs = value_of(to_operands(outputs))};
  for (const PythonStep& step : path) ran.path.push_back(std::make_from_tuple<Step>(step));
  recorder.record(ran);
}

bool begin(Recorder& recorder, std::int64_t execution) {
  if (!recorder.settings().chooses(execution)) return false;
  value_of(recorder.begin(execution));
  return true;
}

}  // namespace

void bind_recorder(nb::module_& module) {
  const nb::call_guard<nb::gil_scoped_release> blocks;
  nb::class_<Recorder>(module, "Recorder")
      .def("__init__",
           [](Recorder* self, const std::string& settings, const std::filesystem::path& root,
              const std::string& model) {
             new (self) Recorder(value_of(parse_probe_settings(settings)), root,
                                 {.model = model, .source = "pytorch"});
           })
      .def("begin", begin, blocks)
      .def("record", record, blocks)
      .def("abandon", &Recorder::abandon, blocks)
      .def("finish", [](Recorder& self) { return to_json(value_of(self.finish())); }, blocks);
}

}  // namespace weir::python
