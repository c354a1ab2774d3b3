#include "weir/batching/execute/admit.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "weir/base/text.h"

namespace weir {
namespace {

// Whether `shape` fits `axes`, leaving aside the size of `free_axis`.
bool fits(ShapeView shape, std::span<const Axis> axes, std::optional<std::size_t> free_axis) {
  if (shape.size() != axes.size()) return false;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    if (i != free_axis && !axes[i].variable() && axes[i].size != shape[i]) return false;
  }
  return true;
}

bool takes_sequences(const InputLayout& layout) {
  return layout.kind == Kind::dense &&
         std::ranges::contains(layout.lengths, layout.sequence_axis(), &LengthAxis::axis);
}

// Compiled kernels and GPUs may answer an index out of range by ending the process.
Status check_vocabulary(const Tensor& ids, std::int64_t vocabulary) {
  return visit_numeric(ids.dtype(), [&]<typename T> -> Status {
    for (const T id : ids.elements<T>()) {
      const auto value = static_cast<double>(id);
      if (value >= 0 && value < static_cast<double>(vocabulary)) continue;
      return invalid("its values must be from 0 to {}, got {}", vocabulary - 1, value);
    }
    return {};
  });
}

class Admission {
 public:
  Admission(const Contract& contract, Mode mode, bool apart)
      : contract_(&contract), model_mode_(mode), given_(contract.inputs.size()) {
    request_.inputs.resize(contract.inputs.size());
    request_.uneven = apart;
    request_.mode = contract.batchable() ? mode : Mode::solo;
  }

  Result<Samples> run(std::vector<NamedValue> inputs) && {
    for (NamedValue& input : inputs) {
      WEIR_LET(const std::size_t position, find_input(*contract_, input.name));
      if (given_[position]) return invalid("input {} is given twice", quote(input.name));
      given_[position] = true;
      request_.inputs[position] = std::move(input.value);
    }
    WEIR_TRY(each_input(&Admission::check_form));
    WEIR_TRY(each_input(&Admission::link_offsets));
    WEIR_TRY(each_input(&Admission::supply_missing));
    WEIR_TRY(count_samples());
    compare_lengths();
    WEIR_TRY(check_count());
    if (contract_->nan_runs_alone && may_give_nan()) request_.mode = Mode::solo;
    if (request_.mode != Mode::solo) describe_for_queue();
    return std::move(request_);
  }

 private:
  [[nodiscard]] const InputLayout& layout(std::size_t input) const {
    return contract_->inputs[input];
  }
  [[nodiscard]] std::string name(std::size_t input) const { return quote(layout(input).spec.name); }

  Status each_input(Status (Admission::*step)(std::size_t)) {
    for (std::size_t input = 0; input < given_.size(); ++input) {
      WEIR_TRY_IN("input " + name(input), (this->*step)(input));
    }
    return {};
  }

  Status check_form(std::size_t input) {
    if (!given_[input]) return {};
    const TensorSpec& spec = layout(input).spec;
    Value& value = request_.inputs[input];
    if (value.tensor.dtype() != spec.dtype) {
      return invalid("the datatype must be {}, got {}", to_string(spec.dtype),
                     to_string(value.tensor.dtype()));
    }
    if (const auto rows = layout(input).vocabulary) WEIR_TRY(check_vocabulary(value.tensor, *rows));
    if (!value.lod.empty()) {
      WEIR_TRY(validate_lod(value.lod, value.tensor.shape()));
      if (layout(input).kind != Kind::ragged) WEIR_TRY(read_lod_of_dense(input));
      if (layout(input).kind != Kind::ragged && !value.lod.empty()) return {};
    }
    std::optional<std::size_t> free_axis;
    if (model_mode_ != Mode::solo && layout(input).kind == Kind::dense) {
      free_axis = layout(input).batch_axis;
    }
    if (!spec.ranked || fits(value.tensor.shape(), spec.axes, free_axis)) return {};
    return invalid("the shape must be {}, got {}", to_string(spec.shape()),
                   to_string(value.tensor.shape()));
  }

  // Offsets on an input that the model takes dense: either sequences to pad, or groups of rows.
  Status read_lod_of_dense(std::size_t input) {
    const InputLayout& dense = layout(input);
    Value& value = request_.inputs[input];
    if (takes_sequences(dense)) {
      std::vector<Axis> rows = dense.spec.axes;
      rows.erase(rows.begin() + static_cast<std::ptrdiff_t>(dense.batch_axis));
      // Paddle's clients send a list of ids as a column.
      if (rows.size() == 1 && value.tensor.shape() == Shape{value.lod.back(), 1}) {
        value.tensor = value.tensor.reshaped({value.lod.back()});
      }
      if (fits(value.tensor.shape(), rows, std::nullopt)) {
        request_.uneven = true;
        return {};
      }
      if (value.tensor.rank() != dense.spec.axes.size()) {
        return invalid("with lod offsets the shape must be {}, got {}",
                       to_string(TensorSpec{.axes = rows}.shape()),
                       to_string(value.tensor.shape()));
      }
    }
    if (dense.kind != Kind::dense || dense.batch_axis != 0 || model_mode_ == Mode::solo) {
      return invalid(
          "it can't take lod offsets: Weir found neither a batch axis followed by a length in its "
          "shape {}, nor offsets for it; `weir check` shows what it found",
          to_string(dense.spec.shape()));
    }
    if (!request_.groups.empty() && request_.groups != value.lod) {
      return invalid("its lod offsets differ from those of another input");
    }
    request_.groups = std::exchange(value.lod, {});
    return {};
  }

  // The offsets of a packed input come as its lod, as the model's own tensor, or as both.
  Status link_offsets(std::size_t input) {
    if (layout(input).kind != Kind::ragged || !given_[input]) return {};
    const std::size_t partner = layout(input).offsets;
    Value& values = request_.inputs[input];
    Value& offsets = request_.inputs[partner];
    if (offsets.lod.empty() && given_[partner]) {
      WEIR_LET_IN("offsets " + name(partner), offsets.lod,
                  decode_lod(offsets.tensor, layout(partner).form, values.tensor.shape()));
    }
    if (values.lod.empty() && offsets.lod.empty()) {
      return invalid("it needs a lod parameter, or the input {}", name(partner));
    }
    if (values.lod.empty()) values.lod = offsets.lod;
    if (!given_[partner]) {
      offsets = {encode_lod(values.lod, layout(partner).form, layout(partner).spec.dtype),
                 values.lod};
      given_[partner] = true;
    }
    if (values.lod != offsets.lod) {
      return invalid("its lod offsets are {}, but {} has {}", quote(format_lod(values.lod)),
                     name(partner), quote(format_lod(offsets.lod)));
    }
    return validate_lod(values.lod, values.tensor.shape());
  }

  // The offsets of a ragged request already say what a mask or a list of lengths would. Some masks
  // mark the padding instead, so it takes padding that works, or a name of one meaning, to be sure.
  Status supply_missing(std::size_t input) {
    if (given_[input]) return {};
    const InputLayout& missing = layout(input);
    const auto ragged = [](const Value& value) { return !value.lod.empty(); };
    const auto source = std::ranges::find_if(request_.inputs, ragged);
    const auto differs = [&](const Value& value) {
      return ragged(value) && value.lod != source->lod;
    };
    const bool understood =
        contract_->paddable == contract_->lengths() || missing.spec.name == "attention_mask";
    if (request_.uneven && understood && std::ranges::none_of(request_.inputs, differs)) {
      if (missing.meaning == Meaning::length && missing.spec.axes.size() == 1) {
        request_.inputs[input].tensor =
            encode_lod(source->lod, LodForm::counts, missing.spec.dtype);
        return {};
      }
      if (missing.meaning == Meaning::mask && takes_sequences(missing) &&
          missing.spec.axes.size() == 2) {
        TensorBuilder mask(missing.spec.dtype, {source->lod.back()});
        mask.fill(missing.unmasked());
        request_.inputs[input] = {std::move(mask).finish(), source->lod};
        return {};
      }
    }
    return invalid("it is missing; the model needs {} of shape {}", to_string(missing.spec.dtype),
                   to_string(missing.spec.shape()));
  }

  Status count_samples() {
    std::optional<std::size_t> first;
    for (std::size_t input = 0; input < given_.size(); ++input) {
      if (layout(input).kind == Kind::shared) continue;
      const Value& value = request_.inputs[input];
      const std::int64_t count = value.lod.empty() ? value.tensor.shape()[layout(input).batch_axis]
                                                   : std::ssize(value.lod) - 1;
      if (!first) {
        first = input;
        request_.count = count;
      } else if (count != request_.count) {
        std::string why = std::format("input {} has {} samples, but input {} has {}", name(*first),
                                      request_.count, name(input), count);
        if (must_agree(*first, input)) return invalid("{}", why);
        run_whole(std::move(why));
      }
    }
    return {};
  }

  // Batch axes that Weir matched only by position may be meant to broadcast.
  [[nodiscard]] bool must_agree(std::size_t a, std::size_t b) const {
    if (request_.uneven || contract_->packed() || contract_->fixed_samples) return true;
    const std::string& axis = layout(a).spec.axes[layout(a).batch_axis].name;
    return !axis.empty() && axis == layout(b).spec.axes[layout(b).batch_axis].name;
  }

  void compare_lengths() {
    if (request_.uneven && request_.count == 0) return;
    for_each_block(all_of(request_), [&](Slice block) {
      const Lengths lengths = lengths_of(*contract_, block);
      for (std::size_t input = 0; input < given_.size(); ++input) {
        for (const auto [axis, length] : layout(input).lengths) {
          const std::int64_t size = block_size(*contract_, block, input, axis);
          const auto most = contract_->positions.find(length);
          if (most != contract_->positions.end() && size > most->second && request_.doubt.empty()) {
            run_whole(std::format("axis {} of input {} has size {}, but the model has {} positions",
                                  axis, name(input), size, most->second));
          }
          if (size == lengths[length] || !request_.doubt.empty()) continue;
          run_whole(std::format("axis {} of input {} has size {}, but a matching axis has {}", axis,
                                name(input), size, lengths[length]));
        }
      }
    });
  }

  // An infinity soon becomes one, unless it is a mask's or the padding.
  [[nodiscard]] bool may_give_nan() const {
    for (std::size_t input = 0; input < given_.size(); ++input) {
      const Tensor& tensor = request_.inputs[input].tensor;
      if (tensor.dtype() == DType::bytes || layout(input).meaning != Meaning::values) continue;
      const auto holds_one = [&]<typename T> {
        return std::ranges::any_of(tensor.elements<T>(), [&](T each) {
          const auto value = static_cast<double>(each);
          return !std::isfinite(value) && value != layout(input).padding;
        });
      };
      if (visit_numeric(tensor.dtype(), holds_one)) return true;
    }
    return false;
  }

  void run_whole(std::string doubt) {
    request_.mode = Mode::solo;
    request_.doubt = std::move(doubt);
  }

  Status check_count() {
    if (request_.uneven && (request_.count < 1 || request_.count > kMaxBlocks)) {
      return invalid("a ragged request must have 1 to {} samples, got {}", kMaxBlocks,
                     request_.count);
    }
    if (request_.count == 0) request_.mode = Mode::solo;
    const auto fixed = contract_->fixed_samples;
    if (!fixed || request_.mode != Mode::solo) return {};
    const std::int64_t together = request_.uneven ? 1 : request_.count;
    if (together == *fixed) return {};
    if (!request_.doubt.empty()) return invalid("{}", request_.doubt);
    return invalid("the model takes {} samples at a time, and can't be given {}", *fixed, together);
  }

  void describe_for_queue() {
    if (contract_->packs_tokens) count_tokens();
    for (std::size_t input = 0; input < given_.size(); ++input) {
      const Value& value = request_.inputs[input];
      if (layout(input).kind == Kind::shared) {
        request_.batch_key += to_string(value.tensor.shape());
        append_raw(value.tensor, request_.batch_key);
      } else if (layout(input).kind == Kind::ragged) {
        const std::int64_t width = element_count(ShapeView(value.tensor.shape()).subspan(1));
        request_.packed_elements.resize(value.lod.size());
        for (std::size_t i = 0; i < value.lod.size(); ++i) {
          request_.packed_elements[i] += value.lod[i] * width;
        }
      }
    }
  }

  void count_tokens() {
    std::vector<std::int64_t>& totals = request_.packed_elements = {0};
    for (std::int64_t i = 0; i < request_.count; ++i) {
      totals.push_back(totals.back() + block_size(*contract_, {&request_, i, i + 1}, 0, 1));
    }
  }

  const Contract* contract_;
  Mode model_mode_;
  std::vector<bool> given_;
  Samples request_;
};

}  // namespace

Result<Samples> admit(const Contract& contract, Mode mode, std::vector<NamedValue> inputs,
                      bool apart) {
  return Admission(contract, mode, apart).run(std::move(inputs));
}

}  // namespace weir
