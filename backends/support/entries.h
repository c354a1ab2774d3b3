#pragma once

#include <weir/backend.h>

#include "failure.h"

namespace weir::backend {

inline const WeirHost* g_host = nullptr;  // Set by entries().

// The entries for a WeirModel and a WeirWorker that are classes, of which it needs:
//   WeirModel(host, options), WeirModel(host, served, tap) for a twin, a member `signature`,
//   and describe(sink);
//   WeirWorker(model), and run(request), which throws nothing.
template <typename Model = WeirModel, typename Worker = WeirWorker>
WeirBackend entries(const WeirHost* host, const char* platform) {
  g_host = host;
  return {.struct_size = sizeof(WeirBackend),
          .abi_version = WEIR_ABI_VERSION,
          .platform = platform,
          .load =
              [](const WeirLoadOptions* options, Model** model, WeirMessage why) {
                return guarded(why, [&] { *model = new Model(*g_host, *options); });
              },
          .unload = [](Model* model) { delete model; },
          .signature = [](const Model* model) { return &model->signature; },
          .create_worker =
              [](Model* model, Worker** worker, WeirMessage why) {
                return guarded(why, [&] { *worker = new Worker(*model); });
              },
          .destroy_worker = [](Worker* worker) { delete worker; },
          .run = [](Worker* worker, const WeirRun* run) { worker->run(*run); },
          .describe = [](const Model* model, const WeirGraphSink* sink,
                         WeirMessage why) { return guarded(why, [&] { model->describe(*sink); }); },
          .load_twin =
              [](const Model* model, const WeirTap* tap, Model** twin, WeirMessage why) {
                return guarded(why, [&] { *twin = new Model(*g_host, *model, *tap); });
              }};
}

}  // namespace weir::backend
