#include "weir/batching/check/trial_inputs.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>

#include "weir/batching/execute/admit.h"

namespace weir {
namespace {

// A trial is a few samples, and must not itself exhaust the memory.
constexpr std::int64_t kMaxSampleElements = std::int64_t{1} << 24;

// Unlike any count or length in a trial, so that a wrong guess can't pass by broadcasting.
constexpr std::int64_t kSharedSize = 11;

// Applies a flavor to a value of either sign and ordinary size.
double season(double value, Flavor flavor, DType dtype) {
  const double huge = dtype == DType::fp16 ? 6e4 : 1e30;
  // clang-format off
  switch (flavor) {
    case Flavor::ordinary:
    case Flavor::masked:        return value;
    case Flavor::positive:      return std::abs(value) + 1;
    case Flavor::negative:      return -std::abs(value) - 1;
    case Flavor::tiny:          return value * 1e-3;
    case Flavor::large:         return value * 100;
    case Flavor::huge_positive: return huge / (std::abs(value) + 1);
    case Flavor::huge_negative: return -huge / (std::abs(value) + 1);
    case Flavor::not_finite:    break;
  }
  // clang-format on
  return value < 0 ? std::numeric_limits<double>::quiet_NaN()
                   : std::numeric_limits<double>::infinity();
}

// The real positions of a sample: all of the first one's, and fewer of each later one's.
std::int64_t real_length(std::int64_t length, std::int64_t sample, Flavor flavor) {
  return flavor == Flavor::masked ? 1 : std::max<std::int64_t>(length - (sample % 3), 1);
}

std::int64_t coordinate(std::int64_t index, ShapeView shape, std::size_t axis) {
  return index / element_count(shape.subspan(axis + 1)) % shape[axis];
}

}  // namespace

TrialInputs::TrialInputs(const Contract& contract, std::span<const InputUse> uses,
                         const Hints& hints)
    // NOLINTNEXTLINE(bugprone-random-generator-seed): a model must get the same verdict each time.
    : contract_(&contract), uses_(uses), shared_(contract.inputs.size()), random_(1) {
  for (const InputLayout& input : contract.inputs) {
    samples_.push_back(hints.input(input.spec.name).sample);
  }
}

std::vector<Ladder> TrialInputs::ladders() const {
  const LengthSet used = contract_->lengths();
  if (used.none()) return {Ladder()};
  // Each length gets sizes of its own, so that an output's axes can be told apart.
  const auto ladder = [&](std::int64_t low, std::int64_t middle, std::int64_t high,
                          std::int64_t step) {
    Ladder made;
    for (std::size_t i = 0; i < used.count(); ++i) {
      const std::int64_t shift = step * static_cast<std::int64_t>(i);
      made.low[i] = low + shift;
      made.middle[i] = middle + shift;
      made.high[i] = high + shift;
    }
    return made;
  };
  // Short sequences; images that are halved five times; large images; audio; equal lengths.
  std::vector ladders = {ladder(4, 7, 40, 1), ladder(32, 64, 96, 32), ladder(192, 224, 256, 0),
                         ladder(8000, 12000, 16000, 0), ladder(4, 7, 40, 0)};
  const auto image = [](const InputLayout& input) { return input.spec.axes.size() >= 4; };
  if (std::ranges::any_of(contract_->inputs, image)) std::swap(ladders[0], ladders[1]);

  Ladder given = ladders.front();
  for (std::size_t input = 0; input < samples_.size(); ++input) {
    const std::optional<Tensor>& sample = samples_[input];
    if (!sample) continue;
    for (const auto [axis, length] : contract_->inputs[input].lengths) {
      given.middle[length] = sample->shape()[axis];
      given.low[length] = (given.middle[length] + 1) / 2;
      given.high[length] = given.middle[length] * 2;
    }
  }
  if (given.middle != ladders.front().middle) ladders.insert(ladders.begin(), given);

  const Footprint footprint = contract_->footprint();
  std::erase_if(ladders, [&](const Ladder& sizes) {
    return footprint.elements(sizes.middle) > kMaxSampleElements;
  });
  return ladders;
}

void TrialInputs::share(const Lengths& lengths) {
  for (std::size_t input = 0; input < shared_.size(); ++input) {
    const InputLayout& layout = contract_->inputs[input];
    if (layout.kind != Kind::shared) continue;
    if (const std::optional<Tensor>& sample = samples_[input]) {
      shared_[input] = sample->dtype() == layout.spec.dtype
                           ? *sample
                           : from_doubles(layout.spec.dtype, sample->shape(), to_doubles(*sample));
      continue;
    }
    Shape shape = layout.spec.shape();
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] != kVariable) continue;
      shape[axis] = kSharedSize;
      for (const InputLayout& other : contract_->inputs) {
        for (const LengthAxis& length : other.lengths) {
          const std::string& name = other.spec.axes[length.axis].name;
          if (!name.empty() && name == layout.spec.axes[axis].name) {
            shape[axis] = lengths[length.length];
          }
        }
      }
    }
    shared_[input] = fill(input, std::move(shape), Flavor::positive, lengths);
  }
}

Result<Samples> TrialInputs::make(std::int64_t count, const Lengths& lengths, Flavor flavor) {
  count = std::min(count, contract_->fixed_samples.value_or(count));
  std::vector<NamedValue> inputs;
  for (std::size_t input = 0; input < shared_.size(); ++input) {
    const InputLayout& layout = contract_->inputs[input];
    if (layout.kind == Kind::offsets) continue;
    Value& value = inputs.emplace_back(layout.spec.name, Value{shared_[input]}).value;
    if (layout.kind == Kind::shared) continue;
    if (layout.kind == Kind::ragged) {
      // Uneven, and with totals that neither divide by the count nor match another input's.
      value.lod = {0};
      for (std::int64_t i = 0; i < count; ++i) {
        const auto extra = static_cast<std::int64_t>(layout.offsets) * 6;
        value.lod.push_back(value.lod.back() + 2 + (i * i % 5) + extra);
      }
    }
    const std::int64_t rows = value.lod.empty() ? count : value.lod.back();
    value.tensor = fill(input, shape_of(input, rows, lengths), flavor, lengths);
  }
  return admit(*contract_, Mode::padded, std::move(inputs));
}

Shape TrialInputs::shape_of(std::size_t input, std::int64_t rows, const Lengths& lengths) const {
  const InputLayout& layout = contract_->inputs[input];
  Shape shape = layout.spec.shape();
  shape[layout.batch_axis] = rows;
  for (const auto [axis, length] : layout.lengths) shape[axis] = lengths[length];
  return shape;
}

Tensor TrialInputs::fill(std::size_t input, Shape shape, Flavor flavor, const Lengths& lengths) {
  const InputLayout& layout = contract_->inputs[input];
  const std::int64_t count = element_count(shape);
  if (layout.spec.dtype == DType::bytes) return words(input, std::move(shape));
  const bool positional = layout.kind == Kind::dense &&
                          (layout.meaning == Meaning::mask || layout.meaning == Meaning::length);
  if (samples_[input] && !positional) {
    return from_doubles(layout.spec.dtype, shape, from_sample(input, shape, flavor));
  }
  std::vector<double> values(static_cast<std::size_t>(count));
  for (std::int64_t i = 0; double& value : values) {
    const bool uneven = positional && contract_->pads_masked;
    const std::int64_t sample = uneven ? coordinate(i, shape, layout.batch_axis) : 0;
    if (!positional) {
      // A model with no mask finds its padding by the ids.
      const bool past = flavor == Flavor::masked && layout.meaning == Meaning::indices &&
                        !layout.lengths.empty() && coordinate(i, shape, layout.lengths[0].axis) > 0;
      value = past ? layout.padding : draw(input, flavor);
    } else if (layout.meaning == Meaning::length) {
      value = static_cast<double>(real_length(lengths[0], sample, flavor));
    } else {
      const std::size_t axis =
          layout.lengths.empty() ? shape.size() - 1 : layout.lengths.back().axis;
      const bool real = coordinate(i, shape, axis) < real_length(shape[axis], sample, flavor);
      value = real ? layout.unmasked() : layout.padding;
    }
    ++i;
  }
  return from_doubles(layout.spec.dtype, std::move(shape), values);
}

double TrialInputs::draw(std::size_t input, Flavor flavor) {
  const InputLayout& layout = contract_->inputs[input];
  const InputUse& use = uses_[input];
  const auto below = [&](std::int64_t bound) {
    return static_cast<double>(random_() % static_cast<std::uint64_t>(bound));
  };
  if (layout.meaning == Meaning::indices) return below(use.table_rows.value_or(2));
  if (layout.spec.dtype == DType::boolean) return below(2);
  if (use.steers || use.divides) {
    if (layout.kind == Kind::shared) return 1;
    if (is_integer(layout.spec.dtype)) return 1 + below(3);
    if (flavor > Flavor::negative) flavor = Flavor::ordinary;
  }
  const double value = std::uniform_real_distribution(-2.0, 2.0)(random_);
  return season(is_integer(layout.spec.dtype) ? value * 2 : value, flavor, layout.spec.dtype);
}

Tensor TrialInputs::words(std::size_t input, Shape shape) {
  std::vector<std::string> made;
  if (const std::optional<Tensor>& sample = samples_[input]) {
    for (const std::size_t source : tile(input, sample->shape(), shape)) {
      const Bytes& word = sample->elements<Bytes>()[source];
      made.emplace_back(word.data, word.size);
    }
  } else {
    // Numerals are words to a model that reads words, and numbers to one that parses them.
    made.resize(static_cast<std::size_t>(element_count(shape)));
    std::ranges::generate(made, [&] { return std::to_string(random_() % 1000); });
  }
  return from_strings(std::move(shape), std::vector<std::string_view>(made.begin(), made.end()));
}

// For each element of `shape`, one of the user's sample, which is repeated from a random row on.
std::vector<std::size_t> TrialInputs::tile(std::size_t input, const Shape& given,
                                           const Shape& shape) {
  const std::size_t batch_axis = contract_->inputs[input].batch_axis;
  const auto first_row = static_cast<std::int64_t>(random_() % 1024);
  std::vector<std::size_t> sources;
  for (std::int64_t i = 0; i < element_count(shape); ++i) {
    std::int64_t source = 0;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      const std::int64_t at = coordinate(i, shape, axis) + (axis == batch_axis ? first_row : 0);
      source = (source * given[axis]) + (at % given[axis]);
    }
    sources.push_back(static_cast<std::size_t>(source));
  }
  return sources;
}

// Floats are seasoned; integers, which may be ids, only shuffled.
std::vector<double> TrialInputs::from_sample(std::size_t input, const Shape& shape, Flavor flavor) {
  const InputLayout& layout = contract_->inputs[input];
  const Tensor sample = samples_[input].value_or(Tensor());
  const std::vector<double> given = to_doubles(sample);
  std::vector<double> values;
  for (const std::size_t source : tile(input, sample.shape(), shape)) {
    values.push_back(given[source]);
  }
  const bool shuffled =
      flavor == Flavor::positive ||
      (flavor != Flavor::ordinary && (!is_floating(layout.spec.dtype) || uses_[input].steers));
  if (shuffled) {
    std::ranges::shuffle(values, random_);
  } else {
    for (double& value : values) value = season(value, flavor, layout.spec.dtype);
  }
  return values;
}

}  // namespace weir
