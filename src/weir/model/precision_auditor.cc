#include "weir/model/precision_auditor.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "weir/base/log.h"
#include "weir/base/text.h"

namespace weir {
namespace {

// Reading the weights costs about as much as running this many.
constexpr std::size_t kTokensPerAudit = 256;

void add_sample(const Contract& contract, Slice sample, EncoderInputs& texts) {
  const auto values_of = [&](std::string_view name) {
    const auto input = find_input(contract, name);
    return input ? block_input(contract, sample, *input)
                 : TensorBuilder(DType::int64, {0}).finish();
  };
  if (const Tensor pixels = values_of("pixel_values"); pixels.size() > 0) {
    texts.add_image(pixels.elements<float>());
    return;
  }
  const Tensor ids = values_of("input_ids");
  const Tensor mask = values_of("attention_mask");
  const Tensor types = values_of("token_type_ids");
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (mask.elements<std::int64_t>()[i] == 0) continue;
    texts.ids.push_back(ids.elements<std::int64_t>()[i]);
    texts.type_ids.push_back(types.size() > 0 ? types.elements<std::int64_t>()[i] : 0);
  }
  if (std::ssize(texts.ids) > texts.offsets.back()) texts.end_text();
}

}  // namespace

PrecisionAuditor::PrecisionAuditor(std::string model, std::shared_ptr<const Engine> engine,
                                   const Contract& contract, BackgroundLane& lane)
    : model_(std::move(model)), engine_(std::move(engine)), contract_(&contract), lane_(&lane) {}

void PrecisionAuditor::consider(std::span<const Slice> slices) {
  // Every other chance is left to the audit of batching.
  if (!engine_ || failed_ || !lane_->ready(Clock::now()) || turn_++ % 2 != 0) return;
  EncoderInputs texts;
  for (const Slice& slice : slices) {
    for (auto i = slice.begin; i < slice.end; ++i) {
      if (texts.ids.size() >= kTokensPerAudit || !texts.pixels.empty()) break;
      add_sample(*contract_, {slice.request, i, i + 1}, texts);
    }
  }
  if (texts.size() > 0) lane_->offer([this, texts = std::move(texts)] { examine(texts); });
}

void PrecisionAuditor::examine(const EncoderInputs& texts) {
  const auto found = engine_->compare_with_fp32(texts, stop_.get_token());
  if (!found) {
    if (found.error().code != Code::invalid) return;  // Cancelled, or short of memory for now.
    log::warning("model {}: its precision is no longer audited: {}", quote(model_),
                 found.error().message);
    failed_ = true;
    return;
  }
  const std::scoped_lock lock(mutex_);
  for (const double each : found->cosines) {
    const double cosine = std::isnan(each) ? 0 : each;
    ++findings_.texts;
    findings_.cosine_sum += cosine;
    findings_.least_cosine = std::min(findings_.least_cosine, cosine);
  }
}

PrecisionAuditor::Findings PrecisionAuditor::findings() const {
  const std::scoped_lock lock(mutex_);
  return findings_;
}

void PrecisionAuditor::stop() {
  if (!engine_) return;
  stop_.request_stop();
  lane_->drain();
  engine_.reset();
}

}  // namespace weir
