#include "weir/model/auditor.h"

#include <algorithm>
#include <utility>

#include "weir/base/log.h"
#include "weir/base/text.h"
#include "weir/model/served_batch.h"

namespace weir {
namespace {

// A request that corrupts its neighbours is itself unharmed, so one subject is not enough.
constexpr std::size_t kSubjectsPerAudit = 2;

std::size_t fingerprint(const Samples& request) {
  std::string content;
  for (const Value& input : request.inputs) {
    content += to_string(input.tensor.shape()) + format_lod(input.lod);
    append_raw(input.tensor, content);
  }
  return std::hash<std::string>()(content);
}

}  // namespace

Auditor::Auditor(std::string model, const Contract& contract, Verdict verdict,
                 const ModelSettings& settings, std::unique_ptr<Worker> worker,
                 Dispatcher& dispatcher, BackgroundLane& lane)
    : model_(std::move(model)),
      contract_(&contract),
      tolerance_(settings.hints.tolerance),
      enabled_(settings.audit),
      mode_is_users_(settings.hints.mode.has_value()),
      knows_requests_(settings.feeds.empty()),
      record_(settings.data_dir, model_, settings.files),
      worker_(std::move(worker)),
      dispatcher_(&dispatcher),
      lane_(&lane),
      mode_(verdict.mode),
      findings_{std::move(verdict)} {
  const auto kept = mode_is_users_ ? std::nullopt : record_.read();
  if (kept && kept->mode < mode_) demote(*kept);
}

void Auditor::demote(const Verdict& verdict) {
  log::warning("model {}: demoted to {}: {}", quote(model_), to_string(verdict.mode),
               verdict.reason);
  findings_.verdict = verdict;
  mode_ = verdict.mode;
  dispatcher_->restrict_to(verdict.mode);
}

void Auditor::consider(std::span<const Slice> slices, const Execution& execution) {
  const bool ran_alone =
      slices.size() == 1 && !slices.front().request->uneven && !execution.geometry.padded;
  if (!enabled_ || ran_alone || mode_ == Mode::solo || !lane_->ready(Clock::now())) return;
  lane_->offer(
      [this, served = keep(*contract_, slices, execution, Copy::borrowed)] { examine(served); });
}

void Auditor::examine(const ServedBatch& served) {
  const std::size_t size = served.slices.size();
  for (std::size_t i = 0; i < std::min(size, kSubjectsPerAudit); ++i) {
    const std::size_t subject = turn_++ % size;
    const auto mismatch =
        audit(*contract_, *worker_, served, subject, tolerance_, stop_.get_token());
    const Mode before = mode_;
    {
      const std::scoped_lock lock(mutex_);
      ++findings_.checked;
      if (mismatch) judge(*served.slices[subject].request, *mismatch);
    }
    // Outside the lock, since it reads all of the model's files.
    if (const Status kept = mode_ < before ? record_.write(findings().verdict) : Status(); !kept) {
      log::warning("model {}: a restart will forget its demotion: {}", quote(model_),
                   kept.error().message);
    }
  }
}

void Auditor::judge(const Samples& request, const Mismatch& mismatch) {
  const bool first = findings_.mismatched++ == 0;
  const bool padding = mismatch.cause == Mismatch::Cause::padding;
  const Mode safe_mode = padding ? Mode::same_shape : Mode::solo;
  const std::string reason = std::format("in live traffic, {} changed an answer: {}",
                                         padding ? "padding" : "batching", mismatch.detail);
  if (mode_is_users_ && first) {
    log::warning("model {}: {}; the mode stays as weir.yaml sets it", quote(model_), reason);
  }
  if (mode_is_users_ || safe_mode >= mode_) return;

  if (knows_requests_ && mismatch.cause != Mismatch::Cause::neighbours) {
    const std::size_t print = fingerprint(request);
    if (!has_suspect_ || suspect_.fingerprint == print) {
      log::warning("model {}: {}; that request will now run {}", quote(model_), reason,
                   to_string(safe_mode));
      suspect_ = {print, safe_mode};
      has_suspect_ = true;
      return;
    }
  }
  has_suspect_ = has_suspect_ && suspect_.safe_mode < safe_mode;
  demote({safe_mode, reason});
}

Mode Auditor::mode_for(const Samples& request) const {
  if (!has_suspect_) return request.mode;
  const std::size_t print = fingerprint(request);
  const std::scoped_lock lock(mutex_);
  return print == suspect_.fingerprint ? std::min(request.mode, suspect_.safe_mode) : request.mode;
}

Auditor::Findings Auditor::findings() const {
  const std::scoped_lock lock(mutex_);
  return findings_;
}

void Auditor::stop() {
  stop_.request_stop();
  lane_->drain();
  worker_.reset();
}

}  // namespace weir
