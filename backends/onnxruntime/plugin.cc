// The C entry points of the ONNX Runtime backend.

#include <weir/backend.h>

#include <cstdio>

#include "describe.h"
#include "failure.h"
#include "session.h"
#include "worker.h"

struct WeirModel : weir::ort::Session {
  using Session::Session;
};

struct WeirWorker : weir::ort::Worker {
  using Worker::Worker;
};

namespace {

const WeirHost* g_host = nullptr;

template <typename Action>
WeirCode guarded(WeirMessage why, Action action) {
  try {
    action();
    return WEIR_OK;
  } catch (...) {
    const weir::ort::Failure failure = weir::ort::current_failure();
    std::snprintf(why.text, why.capacity, "%s", failure.message.c_str());
    return failure.code;
  }
}

WeirCode load(const WeirLoadOptions* options, WeirModel** model, WeirMessage why) {
  return guarded(why, [&] { *model = new WeirModel(*g_host, *options); });
}

WeirCode create_worker(WeirModel* model, WeirWorker** worker, WeirMessage why) {
  return guarded(why, [&] { *worker = new WeirWorker(*model); });
}

WeirCode describe(const WeirModel* model, const WeirGraphSink* sink, WeirMessage why) {
  return guarded(why, [&] { weir::ort::describe(model->path, model->optional, *sink); });
}

WeirCode load_twin(const WeirModel* model, const WeirTap* tap, WeirModel** twin, WeirMessage why) {
  return guarded(why, [&] { *twin = new WeirModel(*g_host, *model, *tap); });
}

constexpr WeirBackend kBackend = {
    .struct_size = sizeof(WeirBackend),
    .abi_version = WEIR_ABI_VERSION,
    .platform = "onnxruntime_onnx",
    .load = load,
    .unload = [](WeirModel* model) { delete model; },
    .signature = [](const WeirModel* model) { return &model->signature; },
    .create_worker = create_worker,
    .destroy_worker = [](WeirWorker* worker) { delete worker; },
    .run = [](WeirWorker* worker, const WeirRun* run) { worker->run(*run); },
    .cancel = [](WeirWorker* worker, std::uint64_t run_id) { worker->cancel(run_id); },
    .describe = describe,
    .load_twin = load_twin,
};

}  // namespace

const WeirBackend* weir_backend(const WeirHost* host) {
  g_host = host;
  return &kBackend;
}
