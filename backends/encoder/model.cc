#include "model.h"

#include <algorithm>
#include <cstdlib>
#include <ranges>

#include "../support/tensors.h"
#include "calibration.h"
#include "comparison.h"
#include "errors.h"
#include "weir/base/text.h"

namespace weir::encoder {
namespace {

// Enough to make the reading of weights a small part of a run. More would only make it longer.
constexpr std::size_t kTokensEachThread = 512;

const Kernels& choose_kernels() {
  constexpr const char* kVariable = "WEIR_ENCODER_INSTRUCTIONS";
  const std::span supported = supported_kernels();
  const char* const asked = std::getenv(kVariable);
  if (asked == nullptr || *asked == '\0') return supported.front();
  const auto found = std::ranges::find(supported, lower(trim(asked)), &Kernels::name);
  if (found != supported.end()) return *found;
  reject("{} is {}, and this CPU has: {}", kVariable, quote(asked),
         comma_list(supported, [](const Kernels& each) { return each.name; }));
}

std::vector<Sample> read_texts(const WeirTexts& given, const Architecture& architecture) {
  std::vector<Sample> texts;
  for (std::size_t i = 0; i < given.count; ++i) {
    if (const PatchesSpec* image = architecture.patches()) {
      if (std::cmp_not_equal(given.offsets[i + 1] - given.offsets[i], image->values())) {
        reject("its images must be {} by {} pixels", image->height, image->width);
      }
      texts.push_back(
          {.length = architecture.max_length, .pixels = given.pixels + given.offsets[i]});
      continue;
    }
    const auto part = [&](const std::int64_t* all) {
      return std::span(all + given.offsets[i], all + given.offsets[i + 1]);
    };
    Sample& text = texts.emplace_back(part(given.ids).size(), part(given.ids));
    if (architecture.takes_token_types) text.types = part(given.type_ids);
    check_sample(text, architecture);
  }
  return texts;
}

}  // namespace

std::string_view name_of(Format format) {
  constexpr std::array<std::string_view, 5> kNames = {"fp32", "bf16", "int16", "int8", "int8"};
  return kNames.at(std::to_underlying(format));
}

Model::Model(const WeirHost& host, const WeirLoadOptions& options)
    : threads(static_cast<std::size_t>(options.threads)) {
  if (options.device.type != WEIR_DEVICE_CPU) decline("the encoder engine runs only on a CPU");
  load(host, options);
  write_signature();
}

Model::Model(const WeirHost& /*host*/, const Model& served, const WeirTap& reporting_to)
    : network(served.network), threads(1), tap(reporting_to) {
  write_signature();
}

void Model::load(const WeirHost& host, const WeirLoadOptions& options) {
  Files::inspect(options.path);  // A config that is refused says more than weights that are.
  const Kernels& kernels = choose_kernels();
  Team team(static_cast<std::size_t>(std::min(host.cpu_budget, options.workers * options.threads)));
  const auto loaded = std::make_shared<Network>(options.path, options.task, kernels, team);
  network = loaded;
  pool_ = architecture()
              .head.transform([](const HeadSpec& head) { return head.pool; })
              .value_or(static_cast<Pool>(options.pooling));

  const auto precision = static_cast<Precision>(options.precision);
  if (precision != Precision::fp32 && options.samples == nullptr) {
    decline("a precision below fp32 is measured on texts, and the model has no usable tokenizer");
  }
  const auto samples = options.samples != nullptr ? read_texts(*options.samples, architecture())
                                                  : std::vector<Sample>();
  const Calibration made = load_sublayers(*loaded, precision, samples, pool_, team);

  for (const auto [spec, kept] : std::views::zip(architecture().sublayers, made.precisions)) {
    if (kept == precision) continue;
    for (const LinearSpec* linear : {&spec.in, &spec.out}) raised_.append_range(linear->modules);
    raised_to_.resize(raised_.size(), std::to_underlying(kept));
  }
  for (const std::string& name : raised_) raised_names_.push_back(name.c_str());
  arithmetic_ = std::format("{} on {}", name_of(format_for(precision, kernels)), kernels.name);
  precision_ = {.struct_size = sizeof precision_,
                .arithmetic = arithmetic_.c_str(),
                .mean_cosine = made.accuracy.mean,
                .least_cosine = made.accuracy.least,
                .weight_bytes = loaded->weight_bytes(),
                .raised_count = raised_.size(),
                .raised_layers = raised_names_.data(),
                .raised_to = raised_to_.data()};
}

std::size_t Model::usual_tokens() const {
  return kTokensEachThread * std::min<std::size_t>(threads, 8);
}

void Model::write_signature() {
  steps = steps_of(architecture());
  for (backend::Spec& input : input_specs(architecture())) input_ports_.add(std::move(input));
  output_ports_.add(steps.back().output_spec());
  signature = backend::signature_of(input_ports_, output_ports_, backend::kCpu);
  if (architecture().patches() == nullptr) {
    signature.packed_tokens = static_cast<std::int64_t>(usual_tokens());
  } else {
    signature.exact_rows =
        static_cast<std::int64_t>(std::max(usual_tokens() / architecture().max_length, 1UZ));
  }
  signature.precision = tap ? nullptr : &precision_;
}

void Model::measure(WeirMeasurement& measurement) const {
  const Comparison found =
      compare_with_fp32(*network, read_texts(*measurement.texts, architecture()), pool_, [&] {
        if (measurement.cancelled(measurement.context) != 0) {
          backend::fail(WEIR_CANCELLED, "the measurement was cancelled");
        }
      });
  std::ranges::copy(found.cosines, measurement.cosines);
  measurement.seconds = found.seconds;
  measurement.fp32_seconds = found.fp32_seconds;
}

}  // namespace weir::encoder
