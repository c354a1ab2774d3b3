// Operators that take samples along their first axis, and may do anything within one.

#include <array>

#include "weir/batching/check/rules.h"

namespace weir::trace {
namespace {

// The first axis of these inputs, which must be the only one to hold the followed axis.
Dim samples_of(Step& step, std::initializer_list<std::size_t> inputs) {
  Dim samples = step.data(0).shape().at(0).bare();
  for (const std::size_t input : inputs) {
    if (!step.has(input)) continue;
    const std::span<const Dim> dims = step.data(input).shape();
    // A plain list is one sample's features.
    require(dims.size() > 1 && dims[0].lane == samples.lane, kWorksAcross);
    require_clear(dims.subspan(1));
  }
  return samples;
}

void give_samples(Step& step, const Dim& samples, std::size_t rank, std::size_t output = 0) {
  Dims dims = {samples};
  while (dims.size() < rank) dims.push_back(step.unrelated(dims.size(), output));
  step.give(std::move(dims), output);
}

void keep_rank(Step& step) { give_samples(step, samples_of(step, {0}), step.data(0).rank()); }
void sample_grid(Step& step) { give_samples(step, samples_of(step, {0, 1}), step.data(0).rank()); }
void deform(Step& step) { give_samples(step, samples_of(step, {0, 2, 4}), step.data(0).rank()); }
void spectrogram(Step& step) { give_samples(step, samples_of(step, {0}), 4); }
void predict(Step& step) { give_samples(step, samples_of(step, {0}), 2); }
void distances(Step& step) { step.give({samples_of(step, {0}), step.unrelated(1)}); }

void fourier(Step& step) {
  const std::int64_t usual = step.node.opset < 20 ? 1 : -2;
  const std::int64_t axis = step.list("axis", 2).value_or(Integers{usual}).at(0);
  require(axis_in(step.data(0).rank(), axis) != 0, kWorksAcross);
  keep_rank(step);
}

void classify(Step& step) {
  give_samples(step, samples_of(step, {0}), 1);
  give_samples(step, samples_of(step, {0}), 2, 1);
}

void rescale(Step& step) {
  samples_of(step, {0});
  step.give(bare(step.data(0).shape()));
}

void join_features(Step& step) {
  for (std::size_t input = 1; input < step.node.inputs.size(); ++input) samples_of(step, {input});
  predict(step);
}

}  // namespace

std::span<const RuleFor> sample_rules() {
  static constexpr auto kRules = std::to_array<RuleFor>({
      {"ConvTranspose DepthToSpace SpaceToDepth", keep_rank},
      {"GridSample", sample_grid},
      {"DeformConv", deform},
      {"STFT", spectrogram},
      {"DFT", fourier},
      {"TfIdfVectorizer", predict},
      {"CDist", distances, kMicrosoft},
      {"LinearRegressor SVMRegressor TreeEnsemble TreeEnsembleRegressor", predict, kClassical},
      {"LinearClassifier SVMClassifier TreeEnsembleClassifier", classify, kClassical},
      {"Imputer Normalizer Scaler", rescale, kClassical},
      {"FeatureVectorizer", join_features, kClassical},
  });
  return kRules;
}

}  // namespace weir::trace
