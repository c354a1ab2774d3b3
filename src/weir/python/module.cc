// weir._core. Its Python types are in python/weir/_core.pyi. Only a Recorder blocks.

#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "weir/base/memory/budget.h"
#include "weir/model/parameters_json.h"
#include "weir/python/mailbox.h"
#include "weir/python/recording.h"
#include "weir/python/refusal.h"
#include "weir/python/session.h"
#include "weir/python/tasks.h"
#include "weir/python/tensors.h"
#include "weir/repository/settings_file.h"
#include "weir/server/report_json.h"
#include "weir/tables/storage/open.h"

namespace weir::python {
namespace {

using namespace nb::literals;
namespace fs = std::filesystem;

void translate(const std::exception_ptr& thrown, void* type) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Refusal& refusal) {
    PyErr_SetObject(static_cast<PyObject*>(type), to_python(refusal.error).ptr());
  }
}

void open(Session& session, const std::vector<fs::path>& models,
          const std::optional<fs::path>& model_file, bool refresh,
          std::optional<FrontendOptions> server, Aliases aliases, nb::object opened,
          nb::object closed) {
  Session::Plan plan{.models = {models.begin(), models.end()},
                     .locate = {model_file, refresh},
                     .server = std::move(server),
                     .aliases = std::move(aliases)};
  const auto convert = [](const Session::Opened& made) {
    return nb::make_tuple(list_of(made.models, to_str), made.url, made.grpc_address);
  };
  session.open(std::move(plan), reply_to<Session::Opened>(std::move(opened), convert),
               std::bind_front(reply_to<bool>(std::move(closed), std::identity()), true));
}

RequestHandle infer(const Session& session, const std::string& model,
                    const std::vector<Packed>& inputs, std::vector<std::string> outputs,
                    std::optional<std::uint64_t> priority, std::optional<double> timeout,
                    std::string_view parameters, nb::object done) {
  Request request{.outputs = std::move(outputs),
                  .priority = priority,
                  .timeout = timeout.transform(from_seconds),
                  .borrowed = true};
  if (!parameters.empty()) {
    value_of(set_parameters(to_parameters(Json::parse(parameters)), request).transform([] {
      return true;
    }));
  }
  for (const Packed& input : inputs) request.inputs.push_back(value_of(unpack(input)));
  const auto convert = [](const Reply& reply) { return list_of(reply.outputs, pack); };
  return value_of(session.service().infer({model}, std::move(request),
                                          reply_to<Reply>(std::move(done), convert)));
}

void bind_frontend(nb::module_& module) {
  nb::class_<FrontendOptions>(module, "Frontend")
      .def(
          "__init__",
          [](FrontendOptions* self, std::string host, std::uint16_t http_port,
             std::optional<std::size_t> max_body) {
            new (self) FrontendOptions{std::move(host), {.port = http_port}};
            if (max_body) self->http.max_body_bytes = *max_body;
          },
          "host"_a, "http_port"_a, "max_body"_a.none())
      .def_rw("grpc_port", &FrontendOptions::grpc_port)
      .def_rw("tls_cert", &FrontendOptions::tls_cert)
      .def_rw("tls_key", &FrontendOptions::tls_key)
      .def_rw("api_key", &FrontendOptions::api_key)
      .def_rw("admin_key", &FrontendOptions::admin_key);
}

void make_session(Session* self, std::string yaml, const fs::path& home,
                  const std::optional<fs::path>& data_dir, std::optional<std::string> valkey,
                  const Hosting& hosting) {
  Settings settings = value_of(parse_settings(std::move(yaml), ".", {}));
  if (data_dir) settings.probe.root = dump_root(*data_dir);
  settings.data_dir = data_dir.value_or(settings.data_dir);
  settings.tables = value_of(storage::open_tables(
      {.data_dir = data_dir.value_or("weir-data"), .valkey = std::move(valkey)}));
  new (self) Session(settings, home, hosting);
}

void bind_session(nb::module_& module) {
  nb::class_<RequestHandle>(module, "RequestHandle").def("cancel", &RequestHandle::cancel);
  nb::class_<Hosting>(module, "Hosting")
      .def(nb::init())
      .def_rw("isolation", &Hosting::isolation)
      .def_rw("python", &Hosting::python)
      .def_rw("on_demand", &Hosting::on_demand)
      .def_rw("max_memory", &Hosting::max_memory);
  module.def("default_memory_limit", memory::default_limit);
  nb::class_<Session>(module, "Session")
      .def("__init__", make_session, "settings"_a, "home"_a, "data_dir"_a.none(), "valkey"_a.none(),
           "hosting"_a)
      .def("open", open, "models"_a, "model_file"_a.none(), "refresh"_a, "server"_a.none(),
           "aliases"_a, "opened"_a, "closed"_a)
      .def("close",
           [](Session& self, bool patiently) { self.close(patiently ? kGrace : Duration()); })
      .def("infer", infer, "model"_a, "inputs"_a, "outputs"_a, "priority"_a.none(),
           "timeout"_a.none(), "parameters"_a, "done"_a)
      .def("run_task", run_task, "model"_a, "request"_a, "texts"_a, "images"_a, "priority"_a.none(),
           "timeout"_a.none(), "done"_a)
      .def("status", [](const Session& self, const std::string& model) {
        return status_json(value_of(self.service().report({model})));
      });
}

}  // namespace
}  // namespace weir::python

NB_MODULE(_core, module) {
  using namespace weir::python;
  // Daemon threads and mail that nobody took may hold objects at exit.
  nb::set_leak_warnings(false);
  PyObject* refusal = PyErr_NewException("weir._core.Refusal", nullptr, nullptr);
  module.attr("Refusal") = nb::handle(refusal);
  nb::register_exception_translator(translate, refusal);

  module.attr("version") = weir::version();
  module.def("open_mailbox", open_mailbox);
  module.def("take_mail", take_mail);
  module.def("bfloat16_bits", bfloat16_bits);
  bind_task_request(module);
  bind_frontend(module);
  bind_session(module);
  bind_recorder(module);
}
