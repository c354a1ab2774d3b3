/* A backend for tests that claims any GPU. Its one output is the number of the device, and whether
 * the input lay in memory from allocate(). Its twin reports one tensor that can't be read in place.
 */

#include <stdlib.h>
#include <string.h>
#include <weir/backend.h>

struct WeirModel {
  WeirSignature signature;
  WeirTap tap;
};

struct WeirWorker {
  const WeirModel* model;
  const void* allocated;
  float output[2];
};

static const int64_t kShape[] = {2};

static WeirCode load(const WeirLoadOptions* options, WeirModel** model, WeirMessage why) {
  static const WeirTensorSpec spec = {sizeof spec, "x", WEIR_FP32, 1, kShape, NULL};
  static const WeirTensorSpec* const specs[] = {&spec};
  (void)why;
  *model = calloc(1, sizeof **model);
  (*model)->signature =
      (WeirSignature){sizeof(WeirSignature), 1, specs, 1, specs, NULL, options->device, 1};
  return WEIR_OK;
}

static WeirCode load_twin(const WeirModel* model, const WeirTap* tap, WeirModel** twin,
                          WeirMessage why) {
  (void)why;
  *twin = malloc(sizeof **twin);
  **twin = (WeirModel){model->signature, *tap};
  return WEIR_OK;
}

static void unload(WeirModel* model) { free(model); }
static const WeirSignature* signature(const WeirModel* model) { return &model->signature; }

static WeirCode create_worker(WeirModel* model, WeirWorker** worker, WeirMessage why) {
  (void)why;
  *worker = calloc(1, sizeof **worker);
  (*worker)->model = model;
  return WEIR_OK;
}

static void destroy_worker(WeirWorker* worker) { free(worker); }

static WeirBuffer allocate(WeirWorker* worker, size_t size) {
  void* data = malloc(size);
  worker->allocated = data;
  return (WeirBuffer){data, free, data};
}

static WeirCode summarize(void* context, WeirSummary* summary, WeirMessage why) {
  (void)context;
  (void)why;
  *summary = (WeirSummary){sizeof *summary, 3, 3, 3, 3, 1, 0, 0, 0, 1, WEIR_UNKNOWN};
  return WEIR_OK;
}

static WeirCode copy_to_host(void* context, void* target, WeirMessage why) {
  (void)why;
  memcpy(target, context, 2 * sizeof(float));
  return WEIR_OK;
}

static void report(const WeirTap* tap, WeirTensor tensor, float* values) {
  tensor.device.type = WEIR_DEVICE_CUDA;
  tensor.data = NULL;
  const WeirOperand operand = {sizeof operand, "y", &tensor, 0, summarize, copy_to_host, values};
  const WeirOperand* const operands[] = {&operand};
  const WeirStep step = {0, "only", "Copy"};
  const WeirOperator ran = {sizeof ran, 1, &step, "{}", 0, NULL, 1, operands};
  tap->report(tap->context, &ran);
}

static void run(WeirWorker* worker, const WeirRun* request) {
  WeirTensor output = *request->inputs[0];
  worker->output[0] = (float)worker->model->signature.device.index;
  worker->output[1] = output.data == worker->allocated;
  output.data = worker->output;
  if (worker->model->tap.report != NULL) report(&worker->model->tap, output, worker->output);
  const WeirTensor* const outputs[] = {&output};
  const WeirResult result = {sizeof result, WEIR_OK, NULL, outputs, NULL, NULL};
  request->done(request->context, &result);
}

const WeirBackend* weir_backend(const WeirHost* host) {
  static const WeirBackend backend = {.struct_size = sizeof backend,
                                      .abi_version = WEIR_ABI_VERSION,
                                      .platform = "pretender",
                                      .load = load,
                                      .unload = unload,
                                      .signature = signature,
                                      .create_worker = create_worker,
                                      .destroy_worker = destroy_worker,
                                      .run = run,
                                      .load_twin = load_twin,
                                      .allocate = allocate};
  (void)host;
  return &backend;
}
