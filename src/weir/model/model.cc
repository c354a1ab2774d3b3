#include "weir/model/model.h"

#include <algorithm>
#include <future>
#include <limits>
#include <numeric>
#include <ranges>
#include <utility>

#include "weir/base/cpu.h"
#include "weir/base/log.h"
#include "weir/base/text.h"
#include "weir/batching/check/flow.h"
#include "weir/batching/check/packed.h"
#include "weir/batching/execute/jobs.h"
#include "weir/model/feeder.h"
#include "weir/model/served_batch.h"

namespace weir {
namespace {

struct Runtime {
  std::unique_ptr<Engine> engine;
  std::vector<std::unique_ptr<Worker>> workers;  // One more than serve, for checks and audits.
};

Result<Runtime> set_up(Model::EngineLoader load_engine, const Parallelism& parallelism,
                       Duration timeout) {
  std::packaged_task<Result<Runtime>()> task(
      [load = std::move(load_engine), parallelism] mutable -> Result<Runtime> {
        Runtime runtime;
        WEIR_LET(runtime.engine, load(parallelism));
        for (int i = 0; i <= parallelism.workers; ++i) {
          WEIR_LET(auto worker, runtime.engine->make_worker());
          runtime.workers.push_back(std::move(worker));
        }
        return runtime;
      });
  auto outcome = task.get_future();
  std::jthread thread(std::move(task));
  if (outcome.wait_for(timeout) == std::future_status::ready) return outcome.get();
  // A runtime can't be interrupted while it loads. If it ever ends, the task frees what it made.
  thread.detach();
  return fail(Code::timed_out, "it was not set up within {:g} s (load_timeout_s)",
              to_seconds(timeout));
}

// On a GPU, ONNX Runtime answers an id out of range with zeros, and PyTorch loses the device.
void bound_ids(const Engine& engine, Contract& contract) {
  const Result<Graph> graph = engine.describe();
  for (InputLayout& input : contract.inputs) {
    if (graph && !input.vocabulary) input.vocabulary = find_vocabulary(*graph, input.spec.name);
  }
}

Queue make_queue(const Policy& policy, const CheckResult& checked) {
  Queue queue(policy, checked.verdict.mode);
  for (const auto& [geometry, elapsed] : checked.measurements) {
    queue.costs().observe(geometry.samples, geometry.sample_elements, elapsed);
  }
  return queue;
}

std::unique_ptr<Worker> take_last(std::vector<std::unique_ptr<Worker>>& workers) {
  auto last = std::move(workers.back());
  workers.pop_back();
  return last;
}

Result<std::vector<std::size_t>> find_outputs(const Contract& contract,
                                              std::span<const std::string> names) {
  std::vector<std::size_t> positions(names.empty() ? contract.outputs.size() : 0);
  std::ranges::iota(positions, 0);
  for (const std::string& name : names) {
    WEIR_LET(const std::size_t position, find_output(contract, name));
    if (std::ranges::contains(positions, position)) {
      return invalid("output {} is asked for twice", quote(name));
    }
    positions.push_back(position);
  }
  return positions;
}

}  // namespace

std::vector<std::size_t> ModelReport::padded_axes(const Layout& layout) const {
  std::vector<std::size_t> axes;
  if (findings.verdict.mode != Mode::padded || layout.kind != Kind::dense) return axes;
  for (const auto [axis, length] : layout.lengths) {
    if (facts.contract.paddable[length]) axes.push_back(axis);
  }
  return axes;
}

Result<std::shared_ptr<Model>> Model::load(ModelId id, EngineLoader load_engine,
                                           const Settings& settings, BackgroundLane& lane,
                                           const std::stop_token& stop) {
  const Parallelism parallelism = settings.parallelism(usable_cores());
  WEIR_LET(Runtime runtime, set_up(std::move(load_engine), parallelism, settings.load_timeout));
  const Signature& signature = runtime.engine->signature();
  const Hints hints = with_defaults(settings.hints, signature);
  WEIR_LET(CheckResult checked,
           signature.packed_tokens
               ? take_packed_at_its_word(signature, hints)
               : check_batching(*runtime.engine, *runtime.workers.back(), hints, stop));
  if (stop.stop_requested()) return fail(Code::cancelled, "loading was cancelled");
  if (settings.devices && settings.devices->at(0).type == Device::Type::cuda) {
    bound_ids(*runtime.engine, checked.contract);
  }
  auto text = TextProcessor::load(settings.text, checked.contract);
  if (!text && text.error().code != Code::not_found && settings.text.given()) {
    return std::unexpected(text.error());
  }
  WEIR_LET(const auto feeds, plan_feeds(checked.contract, settings.feeds));
  ModelFacts facts{.id = std::move(id),
                   .platform = std::string(runtime.engine->platform()),
                   .contract = checked.contract,
                   .feeds = feeds,
                   .inputs = client_inputs(checked.contract, feeds),
                   .policy = settings.policy(checked.contract, signature),
                   .parallelism = parallelism,
                   .max_queue = settings.max_queue,
                   .text = std::move(text),
                   .precision = signature.precision};
  return std::shared_ptr<Model>(new Model(std::move(facts), checked, settings,
                                          std::move(runtime.engine), std::move(runtime.workers),
                                          lane));
}

Model::Model(ModelFacts facts, const CheckResult& checked, const Settings& settings,
             std::shared_ptr<Engine> engine, Workers workers, BackgroundLane& lane)
    : facts_(std::move(facts)),
      feeder_(facts_.feeds.empty()
                  ? nullptr
                  : std::make_unique<Feeder>(facts_.contract, facts_.feeds, settings.tables)),
      engine_(engine),
      defaults_(engine->signature().defaults),
      dispatcher_(make_queue(facts_.policy, checked), settings.max_queue, workers.size() - 1),
      auditor_(facts_.id.name, facts_.contract, checked.verdict, settings, take_last(workers),
               dispatcher_, lane),
      precision_auditor_(facts_.id.name,
                         settings.audit && settings.precision != Precision::fp32 ? engine : nullptr,
                         facts_.contract, lane),
      prober_(facts_.id.name, std::move(engine), facts_.contract, settings.hints.tolerance,
              settings.probe) {
  for (std::size_t i = 0; i < workers.size(); ++i) {
    threads_.emplace_back([this, i, worker = std::move(workers[i])] { serve(i, *worker); });
  }
}

Model::~Model() { unload(Clock::now()); }

void Model::unload(Time deadline) {
  if (threads_.empty()) return;
  dispatcher_.close(deadline);
  threads_.clear();
  precision_auditor_.stop();
  auditor_.stop();
  prober_.close(deadline);
}

ModelReport Model::report() const {
  return {facts_, auditor_.findings(), dispatcher_.snapshot(),
          feeder_ ? feeder_->lookups() : std::vector<Lookups>(), precision_auditor_.findings()};
}

Result<Graph> Model::graph() const {
  if (const auto engine = engine_.lock()) return engine->describe();
  return std::unexpected(named({Code::unavailable, "it has been unloaded"}));
}

Result<Fp32Comparison> Model::compare_with_fp32(const TokenizedTexts& texts) const {
  if (const auto engine = engine_.lock()) return engine->compare_with_fp32(texts, {});
  return std::unexpected(named({Code::unavailable, "it has been unloaded"}));
}

Result<RequestId> Model::submit(Request request, Completion done) {
  return enqueue(std::move(request), std::move(done))
      .transform_error(std::bind_front(&Model::refuse, this));
}

Status Model::check_room() {
  return dispatcher_.check_room().transform_error(std::bind_front(&Model::refuse, this));
}

Error Model::refuse(const Error& error) {
  dispatcher_.count_failure();
  return named(error);
}

Result<RequestId> Model::enqueue(Request request, Completion done) {
  auto call = std::make_shared<Call>();
  WEIR_LET(auto outputs, find_outputs(facts_.contract, request.outputs));
  for (const auto& [name, tensor] : defaults_) {
    if (!std::ranges::contains(request.inputs, name, &NamedValue::name)) {
      request.inputs.push_back({name, {tensor}});
    }
  }
  if (feeder_) {
    WEIR_TRY(feeder_->admit(*call, auditor_.mode(), std::move(request.inputs)));
  } else {
    WEIR_LET(call->samples, admit(facts_.contract, auditor_.mode(), std::move(request.inputs)));
  }
  call->samples.mode = auditor_.mode_for(call->samples);
  const Contract& contract = call->order ? feeder_->queue_contract() : facts_.contract;
  WEIR_LET(auto jobs, make_jobs(contract, facts_.policy, call->samples));
  call->priority = request.priority.value_or(std::numeric_limits<Priority>::max());
  call->arrival = Clock::now();
  if (request.timeout) call->deadline = call->arrival + *request.timeout;
  call->name = std::move(request.id);
  call->probe = request.probe;
  call->borrowed = request.borrowed;
  if (request.postprocess) {
    call->postprocess = [output = outputs.front(),
                         postprocess = std::move(request.postprocess)](BlockOutputs& block) {
      Tensor kept = postprocess(block.begin, block.outputs[output].tensor);
      std::ranges::fill(block.outputs, Value());
      block.outputs[output].tensor = std::move(kept);
    };
  }
  call->finish = [this, outputs = std::move(outputs), done = std::move(done)](
                     const Call& finished, Result<Answer> answer) mutable {
    done(reply(finished, outputs, std::move(answer))
             .transform_error(std::bind_front(&Model::named, this)));
  };
  return dispatcher_.submit(std::move(call), std::move(jobs));
}

Result<Reply> Model::reply(const Call& call, std::span<const std::size_t> outputs,
                           Result<Answer> answer) const try {
  if (!answer) return std::unexpected(std::move(answer).error());
  Reply made{.model_version = facts_.id.version};
  made.outputs.reserve(outputs.size());
  for (const std::size_t output : outputs) {
    WEIR_LET(Value value, join(facts_.contract, call.samples, *answer, output));
    // Every other part of an execution's outputs has one reader.
    if (call.borrowed && facts_.contract.outputs[output].kind == Kind::shared) {
      value.tensor = copy_of(value.tensor);
    }
    made.outputs.emplace_back(facts_.contract.outputs[output].spec.name, std::move(value));
  }
  return made;
} catch (const std::bad_alloc&) {
  return fail(Code::unavailable, "out of memory for the reply");
}

void Model::serve(std::size_t index, Worker& worker) {
  name_this_thread("weir-worker");
  wait_turn_on_wake();
  while (const auto batch = dispatcher_.next(index)) {
    feeder_ ? feed_and_run(worker, *batch) : run(worker, batch->riders, *batch);
  }
}

void Model::feed_and_run(Worker& worker, const Dispatcher::Batch& batch) {
  const Status filled = feeder_->fill(batch.riders);
  std::vector<Rider> together;
  std::vector<Rider> alone;
  for (const Rider& rider : batch.riders) {
    if (!filled && rider.call->order) {
      dispatcher_.reject(rider, filled.error());
    } else if (feeder_->unfit_to_pad(rider.slice)) {
      for_each_block(rider.slice, [&](Slice block) { alone.emplace_back(rider.call, block); });
    } else {
      together.push_back(rider);
    }
  }
  run(worker, together, batch);
  for (const Rider& rider : alone) run(worker, dispatcher_.remaining({&rider, 1}), batch);
}

// `riders` are all or some of those of `batch`.
void Model::run(Worker& worker, std::span<const Rider> riders, const Dispatcher::Batch& batch) {
  if (riders.empty()) return;
  std::vector<Slice> slices(riders.size());
  std::ranges::transform(riders, slices.begin(), &Rider::slice);
  const Geometry exact = geometry_of(facts_.contract, slices);
  const Geometry bucket = rounded_up(exact, facts_.policy, batch.mode);
  auto execution = execute(facts_.contract, worker, slices, bucket, batch.stop);
  // Rounding up is Weir's own doing, and must fail no request.
  if (!execution && riders.size() == 1 && bucket.elements() != exact.elements()) {
    execution = execute(facts_.contract, worker, slices, exact, batch.stop);
  }
  execution ? deliver(riders, *std::move(execution))
            : recover(worker, riders, batch, bucket, execution.error());
}

void Model::deliver(std::span<const Rider> riders, Execution execution) {
  precision_auditor_.consider(riders);
  auditor_.consider(riders, execution);
  offer_to_probe(prober_, facts_.contract, riders, execution);
  timeline_.add(facts_.contract, riders, execution);
  for (const auto [rider, answer] : std::views::zip(riders, execution.answers)) {
    if (rider.call->postprocess) std::ranges::for_each(answer, std::cref(rider.call->postprocess));
  }
  dispatcher_.deliver(riders, std::move(execution));
}

// A batch that fails is halved until the request at fault stands alone, and one that finds no
// memory until a sample does.
void Model::recover(Worker& worker, std::span<const Rider> riders, const Dispatcher::Batch& batch,
                    const Geometry& geometry, const Error& error) {
  const bool too_large = error.code == Code::unavailable && geometry.real_samples > 1 &&
                         batch.mode != Mode::solo && !facts_.policy.filled;
  if (too_large && dispatcher_.lower_budget(geometry.elements())) {
    log::warning("model {}: a batch of {} elements ran out of memory, so its budget is halved",
                 quote(facts_.id.name), geometry.elements());
  }
  const auto& [call, slice] = riders.front();
  std::vector<Rider> parts(std::from_range, riders);
  if (riders.size() == 1 && too_large && facts_.policy.split) {
    parts.push_back(riders.front());
    parts[0].slice.end = parts[1].slice.begin = std::midpoint(slice.begin, slice.end);
  }
  if (parts.size() > 1) {
    run(worker, dispatcher_.remaining(std::span(parts).first(parts.size() / 2)), batch);
    run(worker, dispatcher_.remaining(std::span(parts).subspan(parts.size() / 2)), batch);
  } else if (const std::string& doubt = call->samples.doubt; !doubt.empty()) {
    dispatcher_.reject(parts[0], {Code::invalid, std::format("{} ({})", doubt, error.message)});
  } else {
    dispatcher_.reject(parts[0], error);
  }
}

Error Model::named(const Error& error) const {
  return error.within("model " + quote(facts_.id.name));
}

}  // namespace weir
