// The C entry points of the encoder engine.

#include <weir/backend.h>

#include "../support/entries.h"
#include "worker.h"

struct WeirModel : weir::encoder::Model {
  using Model::Model;

  void describe(const WeirGraphSink& sink) const { weir::encoder::describe(architecture(), sink); }
};

struct WeirWorker : weir::encoder::Worker {
  using Worker::Worker;
};

const WeirBackend* weir_backend(const WeirHost* host) {
  using weir::backend::guarded;
  static WeirBackend backend = weir::backend::entries(host, "weir_encoder");
  backend.cancel = [](WeirWorker* worker, std::uint64_t run_id) { worker->cancel(run_id); };
  backend.inspect = [](const char* path, WeirMessage why) {
    return guarded(why, [&] { weir::encoder::Files::inspect(path); });
  };
  backend.measure = [](const WeirModel* model, WeirMeasurement* measurement, WeirMessage why) {
    return guarded(why, [&] { model->measure(*measurement); });
  };
  return &backend;
}
