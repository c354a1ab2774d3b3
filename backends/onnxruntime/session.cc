#include "session.h"

#include <strings.h>

#include <algorithm>
#include <format>
#include <optional>
#include <span>
#include <utility>

#include "../support/tensors.h"
#include "allocator.h"
#include "divide_trap.h"
#include "open_model.h"
#include "providers.h"

namespace weir::ort {
namespace {

using backend::Spec;

constexpr const char* kUncarried = "is not a tensor of a type that the protocol carries";

std::filesystem::file_time_type time_of(const std::string& file) {
  std::error_code missing;
  return std::filesystem::last_write_time(file, missing);
}

Ort::Env& environment(const WeirHost& host) {
  // Never destroyed: at exit, its destructor would race with any run that could not be stopped.
  static auto* const instance = [&] {
    Ort::ThreadingOptions threading;
    threading.SetGlobalIntraOpNumThreads(host.cpu_budget);
    threading.SetGlobalInterOpNumThreads(1);
    threading.SetGlobalSpinControl(0);
    // Errors reach Weir as statuses. Logging them too would let clients flood the log.
    auto* made = new Ort::Env(threading, ORT_LOGGING_LEVEL_FATAL, "weir");
    made->DisableTelemetryEvents();
    share_host_memory(*made, host);
    return made;
  }();
  return *instance;
}

Ort::SessionOptions session_options(const WeirLoadOptions& options) {
  Ort::SessionOptions session;
  if (options.device.type != WEIR_DEVICE_CPU) use_gpu(session, options);
  session.SetLogSeverityLevel(ORT_LOGGING_LEVEL_FATAL);
  // A pattern is kept for every input shape ever seen, and ragged batches have no end of shapes.
  session.DisableMemPattern();
  use_host_memory(session);
  if (options.thread_pool == WEIR_THREADS_SHARED) {
    session.DisablePerSessionThreads();
  } else {
    // Concurrent runs share the session's pool, and each brings its own calling thread.
    session.SetIntraOpNumThreads((options.workers * (options.threads - 1)) + 1);
    session.AddConfigEntry("session.intra_op.allow_spinning", "0");
  }
  return session;
}

// Pinned memory only saves time, so a session that has none still serves.
std::optional<Ort::Allocator> pinned_allocator(const Ort::Session& session, int index) try {
  return Ort::Allocator(
      session, Ort::MemoryInfo("CudaPinned", OrtDeviceAllocator, index, OrtMemTypeCPUOutput));
} catch (const Ort::Exception&) {
  return std::nullopt;
}

// Nothing for what the protocol can't carry: sequences, maps, optionals and exotic numbers.
std::optional<Spec> tensor_spec(std::string name, const Ort::TypeInfo& type) {
  if (type.GetONNXType() != ONNX_TYPE_TENSOR) return std::nullopt;
  const auto info = type.GetTensorTypeAndShapeInfo();
  Spec spec;
  spec.name = std::move(name);
  spec.dtype = info.GetElementType();
  if (!backend::carried(spec.dtype)) return std::nullopt;
  spec.ranked = info.HasShape();
  spec.shape = info.GetShape();
  for (const char* axis : info.GetSymbolicDimensions()) spec.axis_names.emplace_back(axis);
  return spec;
}

}  // namespace

Session::Session(const WeirHost& host, const WeirLoadOptions& options)
    : path(std::filesystem::absolute(options.path)),
      modified(time_of(path)),
      runtime(nullptr),
      device(options.device) {
  // Loading runs operators too, to fold constants.
  catching_divide_traps(
      [&] { runtime = open_model(environment(host), options.path, session_options(options)); });
  if (device.type == WEIR_DEVICE_CUDA) pinned = pinned_allocator(runtime, device.index);
  if (WEIR_HAS(WeirLoadOptions, &options, optional_inputs)) {
    const std::vector<std::string> replaceable = runtime.GetOverridableInitializerNames();
    for (const char* name : std::span(options.optional_inputs, options.optional_count)) {
      if (std::ranges::contains(replaceable, name)) optional.emplace(name);
    }
  }
  for (const std::string& name : read_signature()) {
    host.log(WEIR_LOG_WARNING,
             std::format("{}: output '{}' {}, and is left out",
                         std::filesystem::path(path).filename().string(), name, kUncarried)
                 .c_str());
  }
  if (optional.empty()) return;
  defaults.read(environment(host), path, inputs.names, optional);
  signature.defaults = defaults.tensors();
}

Session::Session(const WeirHost& host, const Session& served, const WeirTap& tap)
    : path(served.path),
      modified(time_of(path)),
      optional(served.optional),
      runtime(nullptr),
      device(backend::kCpu) {
  if (modified != served.modified) {
    throw Ort::Exception(path + " has changed since the model was loaded", ORT_INVALID_ARGUMENT);
  }
  if (strcasecmp(std::filesystem::path(path).extension().c_str(), ".ort") == 0) {
    throw Ort::Exception("the graph of an .ort file can't be read", ORT_NOT_IMPLEMENTED);
  }
  catching_divide_traps([&] { runtime = load_twin(environment(host), path, optional, tap, twin); });
  read_signature();
  for (const auto& [name, weight] : twin.weights) inputs.names.push_back(name.c_str());
}

std::vector<std::string> Session::read_signature() {
  std::vector<std::string> left_out;
  const auto add_input = [this](const std::string& name, const Ort::TypeInfo& type) {
    auto spec = tensor_spec(name, type);
    if (!spec) {
      throw Ort::Exception(std::format("input '{}' {}", name, kUncarried), ORT_NOT_IMPLEMENTED);
    }
    inputs.add(*std::move(spec));
  };
  for (std::size_t i = 0; const std::string& name : runtime.GetInputNames()) {
    const Ort::TypeInfo type = runtime.GetInputTypeInfo(i++);
    if (!twin.weights.contains(name)) add_input(name, type);
  }
  const std::vector<std::string> replaceable = runtime.GetOverridableInitializerNames();
  for (const std::string& name : optional) {
    const auto position = std::ranges::find(replaceable, name) - replaceable.begin();
    add_input(name, runtime.GetOverridableInitializerTypeInfo(static_cast<std::size_t>(position)));
  }
  for (std::size_t i = 0; const std::string& name : runtime.GetOutputNames()) {
    if (auto spec = tensor_spec(name, runtime.GetOutputTypeInfo(i++))) {
      outputs.add(*std::move(spec));
    } else {
      left_out.push_back(name);
    }
  }
  if (outputs.specs.empty()) {
    throw Ort::Exception("no output is a tensor of a type that the protocol carries",
                         ORT_NOT_IMPLEMENTED);
  }
  signature = backend::signature_of(inputs, outputs, device);
  return left_out;
}

}  // namespace weir::ort
