#include "weir/probe/recorder.h"

#include <algorithm>
#include <ranges>

namespace weir {

Recorder::Recorder(ProbeSettings settings, std::filesystem::path root, Subject subject)
    : settings_(std::move(settings)),
      root_(std::move(root)),
      subject_(std::move(subject)),
      outline_(std::make_unique<Outline>()) {}

Status Recorder::begin(std::int64_t execution, AxesOf axes_of) {
  abandon();
  if (!folder_) {
    WEIR_LET(folder_,
             DumpFolder::claim(root_, {settings_.quota_mb << 20, settings_.min_free_mb << 20}));
  }
  writer_ = std::make_unique<ExecutionWriter>(*folder_, execution, settings_.save_weights);
  written_ = {};
  capture_ = {.model = subject_.model,
              .model_version = subject_.version,
              .file = subject_.file,
              .source = subject_.source,
              .execution = execution};
  values_.clear();
  axes_of_ = std::move(axes_of);
  nans_ = Origins(Origins::Of::nan);
  infinities_ = Origins(Origins::Of::infinity);
  origins_kept_ = 0;
  return {};
}

void Recorder::record(const Operator& ran) {
  if (!written_) return;
  if (outline_) outline_->add(ran);
  const auto summary = [&](const Operand& operand) { return summary_of(ran, operand); };
  std::vector<Summary> summaries(std::from_range, ran.outputs | std::views::transform(summary));
  const bool makes_nan = nans_.see(ran, summaries, summary);
  const bool makes_infinity = infinities_.see(ran, summaries, summary);
  // Whoever is after a NaN needs the operator that made it, whatever the settings select.
  constexpr int kMostOrigins = 16;
  const bool wanted =
      (makes_nan || makes_infinity) && capture_.cause != "chosen" && origins_kept_++ < kMostOrigins;
  if (!wanted && !settings_.selects(ran)) return;
  summaries.insert_range(summaries.begin(),
                         std::vector(std::from_range, ran.inputs | std::views::transform(summary)));
  if (!written_) return;
  ++capture_.operators;
  const Storage storage = storage_for(ran);
  written_ =
      writer_->add(ran, summaries, wanted ? std::max(storage, Storage::once) : storage, axes_of_);
}

void Recorder::add_tensor(const std::filesystem::path& name, const Tensor& array) {
  if (written_) written_ = writer_->add_tensor(name, array);
}

Result<Capture> Recorder::finish() {
  const auto writer = std::move(writer_);
  WEIR_TRY(written_);
  // A run that failed shows only part of the graph.
  if (outline_ && folder_ && !capture_.failure) {
    WEIR_TRY(outline_->write(*folder_, subject_.model));
    outline_.reset();
  }
  capture_.first_nan = nans_.first();
  capture_.first_inf = infinities_.first();
  capture_.reply_nan = nans_.behind(capture_.outputs);
  capture_.reply_inf = infinities_.behind(capture_.outputs);
  WEIR_LET(capture_.folder, writer->finish(to_json(capture_)));
  return std::move(capture_);
}

Summary Recorder::summary_of(const Operator& ran, const Operand& operand) {
  // Inside a loop, one name stands for a new tensor each time round.
  const bool top_level = ran.path.size() == (ran.kernel ? 2 : 1);
  if (!subject_.single_assignment || !top_level) return measure(operand);
  const auto [known, fresh] =
      (operand.constant ? constants_ : values_).try_emplace({ran.kernel, operand.name});
  if (!fresh) return known->second;
  const Summary summary = known->second = measure(operand);
  if (!written_) constants_.clear();  // They outlast this execution, and one may now be blank.
  return summary;
}

Summary Recorder::measure(const Operand& operand) {
  if (!operand.device) return summarize(operand.array, subject_.threads);
  const Result<Summary> summary = operand.device->summarize();
  if (!summary) written_ = std::unexpected(summary.error());
  return summary.value_or(Summary());
}

Storage Recorder::storage_for(const Operator& ran) const {
  if (settings_.task == ProbeSettings::Task::statistics) return Storage::nothing;
  if (settings_.filter_level == 0) return Storage::all;
  return settings_.filter_level == 2 && ran.kernel ? Storage::headers : Storage::once;
}

}  // namespace weir
