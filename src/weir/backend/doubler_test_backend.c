/* A backend for tests, and the least that a backend can be: it doubles a list of floats on a thread
 * of its own, and predates the optional entries. A list of 13 crashes it. */

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weir/backend.h>

struct WeirModel {
  int unused;
};

struct WeirWorker {
  int started;
  pthread_t thread;
};

static WeirCode load(const WeirLoadOptions* options, WeirModel** model, WeirMessage why) {
  if (strstr(options->path, "corrupt") != NULL) {
    snprintf(why.text, why.capacity, "%s is corrupt", options->path);
    return WEIR_INVALID;
  }
  if (strstr(options->path, "fatal") != NULL) abort();
  *model = calloc(1, sizeof **model);
  return WEIR_OK;
}

static void unload(WeirModel* model) { free(model); }

static const WeirSignature* signature(const WeirModel* model) {
  static const int64_t shape[] = {WEIR_UNKNOWN};
  static const char* const names[] = {"n"};
  static const WeirTensorSpec spec = {sizeof spec, "x", WEIR_FP32, 1, shape, names};
  static const WeirTensorSpec* const specs[] = {&spec};
  static const WeirSignature result = {sizeof result, 1, specs, 1, specs};
  (void)model;
  return &result;
}

static WeirCode create_worker(WeirModel* model, WeirWorker** worker, WeirMessage why) {
  (void)model;
  (void)why;
  *worker = calloc(1, sizeof **worker);
  return WEIR_OK;
}

static void destroy_worker(WeirWorker* worker) {
  if (worker->started) pthread_join(worker->thread, NULL);
  free(worker);
}

static void* compute(void* argument) {
  const WeirRun* run = argument;
  WeirTensor output = *run->inputs[0];
  const WeirTensor* const outputs[] = {&output};
  WeirResult result = {sizeof result, WEIR_INVALID, "the list is empty", NULL, NULL, NULL};
  if (output.shape[0] == 13) raise(SIGSEGV);
  if (output.shape[0] > 0) {
    float* doubled = malloc((size_t)output.shape[0] * sizeof *doubled);
    for (int64_t i = 0; i < output.shape[0]; ++i) doubled[i] = 2 * ((const float*)output.data)[i];
    output.data = doubled;
    result = (WeirResult){sizeof result, WEIR_OK, NULL, outputs, free, doubled};
  }
  run->done(run->context, &result);
  return NULL;
}

static void run(WeirWorker* worker, const WeirRun* request) {
  if (worker->started) pthread_join(worker->thread, NULL);
  worker->started = pthread_create(&worker->thread, NULL, compute, (void*)request) == 0;
}

/* Lies past struct_size, so Weir must never call it. */
static void cancel(WeirWorker* worker, uint64_t run_id) {
  (void)worker;
  (void)run_id;
  abort();
}

const WeirBackend* weir_backend(const WeirHost* host) {
  static const WeirBackend backend = {.struct_size = offsetof(WeirBackend, cancel),
                                      .abi_version = WEIR_ABI_VERSION,
                                      .platform = "doubler",
                                      .load = load,
                                      .unload = unload,
                                      .signature = signature,
                                      .create_worker = create_worker,
                                      .destroy_worker = destroy_worker,
                                      .run = run,
                                      .cancel = cancel};
  (void)host;
  return &backend;
}
