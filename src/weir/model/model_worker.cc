// What a model's workers do. A failure to allocate here fails only the requests that it was for.

#include <algorithm>
#include <array>
#include <numeric>
#include <ranges>
#include <tuple>
#include <utility>

#include "weir/base/cpu.h"
#include "weir/base/log.h"
#include "weir/base/text.h"
#include "weir/model/feeder.h"
#include "weir/model/model.h"
#include "weir/model/served_batch.h"

namespace weir {
namespace {

bool is_wanted(const Slice& slice) { return !QueuedRequest::of(slice).retired; }

Status postprocess(const QueuedRequest& request, Answer& answer) {
  std::vector<Tensor> outputs;
  for (BlockOutputs& block : answer) {
    outputs.clear();
    for (const std::size_t output : request.outputs) {
      outputs.push_back(block.outputs[output].tensor);
    }
    Tensor kept = request.postprocess(block.begin, outputs);
    std::ranges::fill(block.outputs, Value());
    block.outputs.front().tensor = std::move(kept);
  }
  return {};
}

void trace_execution(std::span<const Slice> slices, Time start, const Geometry& geometry,
                     const Result<Execution>& execution) {
  for (const QueuedRequest* last = nullptr; const Slice& slice : slices) {
    QueuedRequest& request = QueuedRequest::of(slice);
    if (!request.trace || std::exchange(last, &request) == &request) continue;
    if (!request.began.exchange(true)) request.trace->child("queue", request.arrival)->end(start);
    const Trace span = request.trace->child("execute", start);
    span->set("weir.batch.samples", geometry.real_samples);
    if (!execution) span->fail(execution.error().message);
  }
}

}  // namespace

void Model::serve(std::size_t index, Worker& worker) {
  name_this_thread("weir-worker");
  wait_turn_on_wake();
  while (const Batch* batch = dispatcher_.next(index)) {
    feeder_ ? feed_and_run(worker, *batch) : run(worker, batch->slices, *batch);
  }
}

void Model::feed_and_run(Worker& worker, const Batch& batch) {
  const Status filled = catch_bad_alloc([&] { return feeder_->fill(batch.slices); });
  std::vector<Slice> together;
  std::vector<Slice> alone;
  for (const Slice& slice : batch.slices) {
    QueuedRequest& request = QueuedRequest::of(slice);
    Status placed = catch_bad_alloc([&]() -> Status {
      if (!filled && request.lookups) return filled;
      if (feeder_->unfit_to_pad(slice)) {
        for_each_block(slice, [&](Slice block) { alone.push_back(block); });
      } else {
        together.push_back(slice);
      }
      return {};
    });
    if (!placed) request.abort(std::move(placed).error());
  }
  run(worker, together, batch);
  for (const Slice& slice : alone) run(worker, {&slice, 1}, batch);
}

// `slices` are all or some of those of `batch`.
void Model::run(Worker& worker, std::span<const Slice> slices, const Batch& batch, int retries) {
  Geometry geometry;
  Status ran = catch_bad_alloc([&] { return attempt(worker, slices, batch, geometry); });
  if (!ran) recover(worker, slices, batch, geometry, std::move(ran).error(), retries);
}

// Answers all of the slices that are still wanted, or none.
Status Model::attempt(Worker& worker, std::span<const Slice> slices, const Batch& batch,
                      Geometry& bucket) {
  std::vector<Slice> wanted;
  if (!std::ranges::all_of(slices, is_wanted)) {
    std::ranges::copy_if(slices, std::back_inserter(wanted), is_wanted);
    slices = wanted;
  }
  if (slices.empty()) return {};
  const bool whole = slices.data() == batch.slices.data() && slices.size() == batch.slices.size();
  const std::stop_token stop = whole ? batch.stop.get_token() : dispatcher_.narrow(batch, slices);
  const Time start = Clock::now();
  const Geometry exact = geometry_of(facts_.contract, slices);
  bucket = rounded_up(exact, facts_.policy, batch.mode);
  auto execution = execute(facts_.contract, worker, slices, bucket, stop);
  // Rounding up is Weir's own doing, and must fail no request.
  if (!execution && slices.size() == 1 && bucket.elements() != exact.elements()) {
    execution = execute(facts_.contract, worker, slices, exact, stop);
  }
  trace_execution(slices, start, bucket, execution);
  if (!execution) return std::unexpected(std::move(execution).error());
  deliver(slices, *std::move(execution));
  return {};
}

void Model::deliver(std::span<const Slice> slices, Execution execution) {
  // No request needs to be watched, so none fails for want of the memory.
  std::ignore = catch_bad_alloc([&] {
    precision_auditor_.consider(slices);
    auditor_.consider(slices, execution);
    offer_to_probe(prober_, facts_.contract, slices, execution);
    timeline_.add(facts_.contract, slices, execution);
    return Status();
  });
  for (const auto [slice, answer] : std::views::zip(slices, execution.answers)) {
    QueuedRequest& request = QueuedRequest::of(slice);
    if (request.postprocess && !catch_bad_alloc([&] { return postprocess(request, answer); })) {
      request.abort(out_of_memory());
    }
  }
  for (QueuedRequest* request : dispatcher_.deliver(slices, std::move(execution))) {
    Result<Reply> made = catch_bad_alloc([&] { return reply(*request); });
    request->answer_memory.set(0);  // Whoever sends the reply counts it from here on.
    request->complete(std::move(made));
  }
}

// A batch that fails is halved until the request at fault stands alone, and one that finds no
// memory until a sample does.
void Model::recover(Worker& worker, std::span<const Slice> slices, const Batch& batch,
                    const Geometry& geometry, Error error, int retries) {
  constexpr int kMostRetries = 32;
  const bool no_memory =
      error.code == Code::too_large || (error.code == Code::unavailable && ready());
  if (no_memory && error.code != Code::too_large && retries < kMostRetries && free_memory_ &&
      free_memory_()) {
    return run(worker, slices, batch, retries + 1);
  }
  const bool too_large =
      no_memory && geometry.real_samples > 1 && batch.mode != Mode::solo && !facts_.policy.filled;
  if (too_large && dispatcher_.lower_budget(geometry.elements())) {
    std::ignore = catch_bad_alloc([&] {
      log::warning("model {}: a batch of {} elements ran out of memory, so its budget is halved",
                   quote(view().name), geometry.elements());
      return Status();
    });
  }
  std::array halves = {slices.front(), slices.front()};
  if (slices.size() == 1 && too_large && facts_.policy.split) {
    halves[0].end = halves[1].begin = std::midpoint(halves[0].begin, halves[0].end);
    slices = halves;
  }
  if (slices.size() > 1) {
    run(worker, slices.first(slices.size() / 2), batch);
    run(worker, slices.subspan(slices.size() / 2), batch);
    return;
  }
  QueuedRequest& request = QueuedRequest::of(slices.front());
  if (error.code == Code::invalid || error.code == Code::internal) {
    std::ignore = catch_bad_alloc([&] {
      if (is_wanted(slices.front())) {
        offer_failure_to_probe(prober_, facts_.contract, slices.front(), error);
      }
      return Status();
    });
  }
  request.abort(catch_bad_alloc([&] {
    if (request.doubt.empty() || no_memory) return std::move(error);
    return Error{Code::invalid, std::format("{} ({})", request.doubt, error.message)};
  }));
}

}  // namespace weir
