// The C entry points of the ONNX Runtime backend.

#include <weir/backend.h>

#include "../support/entries.h"
#include "describe.h"
#include "library.h"
#include "session.h"
#include "worker.h"

struct WeirModel : weir::ort::Session {
  using Session::Session;

  void describe(const WeirGraphSink& sink) const { weir::ort::describe(path, optional, sink); }
};

struct WeirWorker : weir::ort::Worker {
  using Worker::Worker;
};

const WeirBackend* weir_backend(const WeirHost* host) {
  static WeirBackend backend = weir::backend::entries(host, "onnxruntime_onnx");
  backend.load = [](const WeirLoadOptions* options, WeirModel** model, WeirMessage why) {
    return weir::backend::guarded(why, [&] {
      weir::ort::open_library();
      *model = new WeirModel(*weir::backend::g_host, *options);
    });
  };
  backend.cancel = [](WeirWorker* worker, std::uint64_t run_id) { worker->cancel(run_id); };
  backend.allocate = [](WeirWorker* worker, std::size_t size) { return worker->allocate(size); };
  return &backend;
}
