#include "weir/text/wiring.h"

#include <algorithm>
#include <ranges>

#include "weir/base/text.h"

namespace weir {
namespace {

using Feed = Wiring::Feed;
using Yield = Wiring::Yield;

std::optional<Feed> feed_of(std::string_view name) {
  if (mentions(name, {"attention_mask", "input_mask"})) return Feed::mask;
  if (mentions(name, {"token_type", "type_ids", "segment_ids"})) return Feed::type_ids;
  if (mentions(name, {"position_ids"})) return Feed::positions;
  if (mentions(name, {"input_ids", "word_ids"}) && !mentions(name, {"decoder"})) return Feed::ids;
  return std::nullopt;
}

Result<Wiring::Input> wire_input(const InputLayout& input) {
  const auto feed = feed_of(input.spec.name);
  if (!feed) {
    return invalid(
        "its input {} is none of input_ids, attention_mask, token_type_ids and position_ids",
        quote(input.spec.name));
  }
  if (input.kind != Kind::dense || input.spec.axes.size() != 2 || input.lengths.empty() ||
      input.spec.dtype == DType::bytes) {
    return invalid("its input {} must be numbers of shape [batch, length], of any length, not {}",
                   quote(input.spec.name), to_string(input.spec.shape()));
  }
  return Wiring::Input{input, *feed};
}

// The floating output of that rank which has the earliest of `names`; "" stands for any.
const TensorSpec* output_like(const Contract& contract, std::size_t rank,
                              std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    for (const OutputLayout& output : contract.outputs) {
      const TensorSpec& spec = output.spec;
      const bool named =
          name.empty() ? spec.ranked && !mentions(spec.name, {"logits"}) : spec.name == name;
      if (named && is_floating(spec.dtype) && (!spec.ranked || spec.axes.size() == rank)) {
        return &spec;
      }
    }
  }
  return nullptr;
}

std::optional<std::size_t> pooled_width(const TensorSpec& tokens, const Recipe& recipe) {
  if (!tokens.ranked || tokens.shape().back() < 0) return std::nullopt;
  return static_cast<std::size_t>(tokens.shape().back()) * std::max(recipe.pooling.size(), 1UZ);
}

Result<std::pair<const TensorSpec*, Yield>> wire_output(const Contract& contract,
                                                        const Recipe& recipe) {
  const auto* logits = output_like(contract, 2, {"logits"});
  const auto* tokens = output_like(contract, 3, {"last_hidden_state", "token_embeddings", ""});
  const auto* pooled = output_like(contract, 2, {"sentence_embedding"});
  const auto* other = output_like(contract, 2, {""});
  if (logits != nullptr) return std::pair(logits, Yield::logits);
  // The graph's own embedding has been through every module, even those that Weir can't run.
  if (pooled != nullptr && (tokens == nullptr || recipe.pooling.empty() || !recipe.runnable)) {
    return std::pair(pooled, Yield::text_vector);
  }
  if (tokens != nullptr && !recipe.runnable) {
    return invalid(
        "{}. The graph leaves it out; export the whole model with "
        "`optimum-cli export onnx --library-name sentence_transformers`",
        recipe.runnable.error().message);
  }
  if (tokens != nullptr) {
    WEIR_TRY(check_widths(recipe.modules, pooled_width(*tokens, recipe)));
    return std::pair(tokens, Yield::token_vectors);
  }
  if (other != nullptr) {
    return std::pair(other, recipe.classifies ? Yield::logits : Yield::text_vector);
  }
  return invalid("it has no output of hidden states, embeddings or [batch, labels] logits");
}

}  // namespace

std::vector<NamedValue> Wiring::feed(std::span<const Sequence> sequences,
                                     std::int64_t first_position) const {
  Lod lod = {0};
  for (const Sequence& sequence : sequences) lod.push_back(lod.back() + std::ssize(sequence.ids));
  std::vector<NamedValue> values;
  for (const auto& [layout, source] : inputs) {
    std::vector<double> numbers;
    for (const auto& [ids, type_ids] : sequences) {
      if (source == Feed::ids) numbers.append_range(ids);
      if (source == Feed::type_ids) numbers.append_range(type_ids);
      if (source == Feed::mask) numbers.insert(numbers.end(), ids.size(), layout.unmasked());
      if (source == Feed::positions) {
        numbers.append_range(std::views::iota(first_position, first_position + std::ssize(ids)));
      }
    }
    values.emplace_back(layout.spec.name,
                        Value{from_doubles(layout.spec.dtype, {lod.back()}, numbers), lod});
  }
  return values;
}

Result<Wiring> wire(const Contract& contract, const Recipe& recipe) {
  std::vector<Wiring::Input> inputs;
  for (const InputLayout& layout : contract.inputs) {
    WEIR_LET(auto input, wire_input(layout));
    inputs.push_back(std::move(input));
  }
  if (!std::ranges::contains(inputs, Feed::ids, &Wiring::Input::feed)) {
    return invalid("it has no input called input_ids");
  }
  WEIR_LET(const auto output, wire_output(contract, recipe));
  return Wiring{std::move(inputs), *output.first, output.second};
}

}  // namespace weir
