#include "weir/probe/recorder.h"

#include <algorithm>
#include <ranges>

#include "weir/probe/dump/names.h"

namespace weir {

Recorder::Recorder(ProbeSettings settings, std::filesystem::path root, Subject subject)
    : settings_(std::move(settings)),
      root_(std::move(root)),
      subject_(std::move(subject)),
      outline_(std::make_unique<Outline>()) {}

Status Recorder::begin(std::int64_t execution) {
  abandon();
  if (!folder_) {
    WEIR_LET(folder_,
             DumpFolder::claim(root_, {settings_.quota_mb << 20, settings_.min_free_mb << 20}));
  }
  writer_ = std::make_unique<ExecutionWriter>(*folder_, execution, settings_.save_weights);
  written_ = {};
  capture_ = {.model = subject_.model, .source = subject_.source, .execution = execution};
  values_.clear();
  return {};
}

void Recorder::record(const Operator& ran) {
  if (!written_) return;
  if (outline_) outline_->add(ran);
  const bool selected = settings_.selects(ran);
  std::vector<Summary> summaries;
  for (const Operand& input : ran.inputs | std::views::take(selected ? ran.inputs.size() : 0)) {
    summaries.push_back(summary_of(ran, input));
  }
  for (const Operand& output : ran.outputs) summaries.push_back(summary_of(ran, output));
  const auto outputs = std::span(summaries).last(ran.outputs.size());
  look(ran, outputs, &Summary::first_nan, capture_.first_nan);
  look(ran, outputs, &Summary::first_inf, capture_.first_inf);
  if (!selected || !written_) return;
  ++capture_.operators;
  written_ = writer_->add(ran, summaries, storage_for(ran));
}

void Recorder::add_tensor(const std::filesystem::path& name, const Tensor& array) {
  if (written_) written_ = writer_->add_tensor(name, array);
}

Result<Capture> Recorder::finish() {
  const auto writer = std::move(writer_);
  WEIR_TRY(written_);
  if (outline_ && folder_) WEIR_TRY(outline_->write(*folder_, subject_.model));
  outline_.reset();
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

void Recorder::look(const Operator& ran, std::span<const Summary> outputs,
                    std::optional<std::int64_t> Summary::* first,
                    std::optional<Sighting>& sighting) {
  for (const auto [output, summary] : std::views::zip(ran.outputs, outputs)) {
    const std::optional<std::int64_t> index = summary.*first;
    if (sighting || !index) continue;
    const auto loop = std::ranges::find_last(ran.path, kIteration, &Step::name);
    const auto has_one = [&](const Operand& in) {
      return (summary_of(ran, in).*first).has_value();
    };
    sighting = {.node = ran.path.back().name,
                .op_type = ran.type,
                .id = id_of(ran.path),
                .tensor = output.name,
                .index = *index,
                .iteration = loop.empty() ? std::nullopt : std::optional(loop.front().id),
                .inherited = std::ranges::any_of(ran.inputs, has_one),
                .kernel = ran.kernel};
  }
}

Storage Recorder::storage_for(const Operator& ran) const {
  if (settings_.task == ProbeSettings::Task::statistics) return Storage::nothing;
  if (settings_.filter_level == 0) return Storage::all;
  return settings_.filter_level == 2 && ran.kernel ? Storage::headers : Storage::once;
}

}  // namespace weir
