#include "weir/probe/prober.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "weir/base/background_lane.h"
#include "weir/base/cpu.h"
#include "weir/base/json.h"
#include "weir/base/log.h"
#include "weir/base/text.h"

namespace weir {
namespace {

constexpr std::size_t kCapturesReported = 16;

// The probes of all models together get a tenth of one thread's time. They may save up enough for
// the handful of large dumps that someone is waiting for.
struct Budget {
  std::mutex mutex;
  DutyCycle cycle{0.1, std::chrono::seconds(10)};

  static Budget& shared() {
    static auto* const instance = new Budget;
    return *instance;
  }
  Time next_start() {
    const std::scoped_lock lock(mutex);
    return cycle.next_start();
  }
  void charge(Time start) {
    const std::scoped_lock lock(mutex);
    cycle.charge(start, Clock::now());
  }
};

template <typename Visit>
void for_each_output(const Execution& execution, Visit visit) {
  for (const Answer& answer : execution.answers) {
    for (const BlockOutputs& block : answer) {
      std::ranges::for_each(block.outputs, visit, &Value::tensor);
    }
  }
}

bool holds_non_finite(const Execution& execution) {
  bool found = false;
  for_each_output(execution, [&](const Tensor& output) {
    if (found || !is_floating(output.dtype())) return;
    const Summary summary = summarize(output);
    found = summary.first_nan || summary.first_inf;
  });
  return found;
}

std::size_t bytes_of(const ProbedBatch& probed) {
  const ServedBatch& batch = probed.batch;
  std::size_t bytes = 0;
  if (const auto& ran = probed.as_served) {
    for (const Operand& input : ran->inputs) bytes += raw_size(input.array);
    for (const Operand& output : ran->outputs) bytes += raw_size(output.array);
  }
  for_each_output(batch.execution, [&](const Tensor& output) { bytes += raw_size(output); });
  for (const auto& request : batch.requests) {
    for (const Value& input : request->inputs) bytes += raw_size(input.tensor);
  }
  return bytes;
}

Result<Capture> record_as_served(const ProbedBatch& probed, Recorder& recorder) {
  const Operator ran = probed.as_served.value_or(Operator());
  WEIR_TRY(recorder.begin(probed.execution));
  Capture& capture = recorder.capture();
  capture.cause = probed.cause;
  for (const Operand& output : ran.outputs) capture.outputs.push_back(output.name);
  if (probed.failure) capture.failure = {*probed.failure, ran.path.front().name};
  capture.requests.emplace_back(probed.ids.front(), 0, probed.batch.execution.geometry.samples);
  recorder.record(ran);
  return recorder.finish();
}

std::string source_of(std::string_view platform) {
  return std::string(platform.ends_with("onnx") ? "onnx" : platform);
}

}  // namespace

std::filesystem::path dump_root(const std::filesystem::path& data_folder) {
  const char* const given = std::getenv("ATB_OUTPUT_DIR");
  return given != nullptr && *given != '\0' ? given : data_folder;
}

std::string to_json(const ProbeReport& report) {
  const auto capture = [](const Capture& each) { return Json::parse(to_json(each)); };
  return dump({{"executions", report.executions},
               {"chosen", report.chosen},
               {"queued", report.chosen - report.captured - report.dropped},
               {"captured", report.captured},
               {"dropped", report.dropped},
               {"disagreed", report.disagreed},
               {"stopped", or_null(report.stopped)},
               {"twin_loaded", report.twin_loaded},
               {"captures", array_of(report.latest, capture)}});
}

// The executions under one set of settings.
struct Prober::Series {
  Series(const ProbeSettings& settings, const std::filesystem::path& root,
         Recorder::Subject subject)
      : report{settings}, recorder(settings, root, std::move(subject)) {}

  ProbeReport report;  // Under the mutex, but for its settings.
  Recorder recorder;   // The thread's.
};

Prober::Prober(const ProbedModel& model, std::shared_ptr<Engine> engine, const Contract& contract,
               std::optional<double> tolerance, ProberOptions options)
    : subject_{model.name, source_of(engine->platform()), true, options.threads, model.version,
               model.file},
      options_(std::move(options)),
      twins_(std::make_unique<Twins>(std::move(engine), contract, model.name, tolerance)) {
  configure({});
}

Prober::Prober(const ProbedModel& model, std::string source, ProberOptions options)
    : subject_{model.name, std::move(source), false, options.threads, model.version, model.file},
      options_(std::move(options)) {
  configure({});
}

void Prober::configure(const ProbeSettings& settings) {
  auto series = std::make_shared<Series>(settings, options_.root, subject_);
  const std::scoped_lock lock(mutex_);
  series_.swap(series);
}

ProbeReport Prober::report() const {
  const std::scoped_lock lock(mutex_);
  ProbeReport report = series_->report;
  report.twin_loaded = twin_loaded_;
  return report;
}

std::optional<Prober::Order> Prober::choose(const Execution& execution, bool asked, bool failed) {
  std::unique_lock lock(mutex_);
  const std::int64_t number = series_->report.executions++;
  const ProbeSettings& settings = series_->report.settings;
  const bool chosen = settings.chooses(number);
  if (!asked && !chosen && !settings.watch) return std::nullopt;

  Order order{series_, {number, asked ? "asked" : "chosen"}, asked};
  lock.unlock();
  const bool caught = settings.watch && (failed || holds_non_finite(execution));
  if (caught) order.probed.cause = "watched";
  if (!asked && !chosen && !caught) return std::nullopt;
  lock.lock();
  ProbeReport& report = order.series->report;
  if (!report.stopped && has_room(order)) return order;
  ++report.chosen;
  ++report.dropped;
  return std::nullopt;
}

bool Prober::has_room(const Order& order) const {
  const std::size_t most = order.asked ? kMaxQueuedIfAsked : kMaxQueued;
  return options_.lossless || queue_.empty() ||
         (queue_.size() < most && queued_bytes_ + order.bytes <= kMaxQueuedBytes);
}

void Prober::enqueue(Order order) {
  order.bytes = bytes_of(order.probed);
  // Offline, all the executions are parts of one request, in order.
  if (options_.lossless) order.probed.parts.clear();
  const std::scoped_lock lock(mutex_);
  ProbeReport& report = order.series->report;
  ++report.chosen;
  if (!has_room(order) || closing_) {
    ++report.dropped;
    return;
  }
  if (!thread_.joinable()) thread_ = std::jthread(std::bind_front(&Prober::work, this));
  queued_bytes_ += order.bytes;
  queue_.push_back(std::move(order));
  changed_.notify_all();
}

void Prober::close(Time deadline) {
  std::unique_lock lock(mutex_);
  closing_ = true;
  changed_.notify_all();
  changed_.wait_until(lock, deadline, [this] { return queue_.empty(); });
  std::jthread thread = std::move(thread_);
  lock.unlock();
  thread = {};
  twins_.reset();
}

void Prober::work(const std::stop_token& stop) {
  name_this_thread("weir-probe");
  wait_turn_on_wake();
  std::unique_lock lock(mutex_);
  const auto wanted = [this] { return closing_ || !queue_.empty(); };
  while (!closing_ || !queue_.empty()) {
    if (!twin_loaded_) changed_.wait(lock, wanted);
    if (!changed_.wait_for(lock, options_.twin_lifetime, wanted)) {
      lock.unlock();
      twins_->unload();
      lock.lock();
      twin_loaded_ = false;
    }
    if (queue_.empty()) continue;
    changed_.wait_until(lock, Budget::shared().next_start(), [this] { return closing_; });

    const Order& order = queue_.front();
    Result<Capture> outcome = fail(Code::cancelled, "the probe has stopped");
    if (!order.series->report.stopped && !stop.stop_requested()) {
      lock.unlock();
      outcome = capture(order, stop);
      lock.lock();
    }
    twin_loaded_ = twins_ && twins_->loaded();
    settle(*order.series, std::move(outcome));
    queued_bytes_ -= order.bytes;
    queue_.pop_front();
    changed_.notify_all();
  }
}

Result<Capture> Prober::capture(const Order& order, const std::stop_token& stop) {
  const Time start = Clock::now();
  Recorder& recorder = order.series->recorder;
  Result<Capture> outcome;
  try {
    outcome = twins_ ? twins_->capture(order.probed, recorder, stop)
                     : record_as_served(order.probed, recorder);
  } catch (const std::exception& failure) {
    outcome = fail(Code::internal, "{}", failure.what());
  }
  recorder.abandon();
  Budget::shared().charge(start);
  return outcome;
}

void Prober::settle(Series& series, Result<Capture> capture) const {
  ProbeReport& report = series.report;
  const std::string model = quote(subject_.model);
  if (!capture) {
    ++report.dropped;
    if (capture.error().code == Code::cancelled) return;
    report.stopped = capture.error().message;
    log::error("model {}: the probe has stopped: {}", model, capture.error().message);
    return;
  }
  ++report.captured;
  const auto odd = std::ranges::find(capture->twins, false, &TwinVerdict::agrees);
  if (odd != capture->twins.end() && report.disagreed++ == 0) {
    log::warning("model {}: its twin disagrees with execution {}: {}", model, capture->execution,
                 odd->difference.value_or(""));
  }
  if (capture->cause == "watched" && capture->failure) {
    log::warning("model {}: a run failed; see {}", model, capture->folder.string());
  } else if (capture->cause == "watched") {
    const bool nan = capture->reply_nan || (capture->first_nan && !capture->reply_inf);
    const auto first = (nan ? capture->reply_nan : capture->reply_inf).or_else([&] {
      return nan ? capture->first_nan : capture->first_inf;
    });
    log::warning("model {}: a reply was not finite; the first {} came from {}; see {}", model,
                 nan ? "NaN" : "infinity", first ? describe(*first) : "no operator of this view",
                 capture->folder.string());
  }
  if (report.latest.size() == kCapturesReported && !options_.lossless) report.latest.pop_front();
  report.latest.push_back(*std::move(capture));
}

}  // namespace weir
