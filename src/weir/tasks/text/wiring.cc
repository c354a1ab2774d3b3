#include "weir/tasks/text/wiring.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "weir/base/text.h"

namespace weir {
namespace {

using Content = Wiring::Content;
using Gives = Wiring::Gives;

std::optional<Content> content_of(std::string_view name) {
  if (mentions(name, {"attention_mask", "input_mask"})) return Content::mask;
  if (mentions(name, {"token_type", "type_ids", "segment_ids"})) return Content::type_ids;
  if (mentions(name, {"position_ids"})) return Content::positions;
  if (mentions(name, {"input_ids", "word_ids"}) && !mentions(name, {"decoder"})) {
    return Content::ids;
  }
  return std::nullopt;
}

Result<Wiring::Input> wire_input(const InputLayout& input) {
  const auto feed = content_of(input.spec.name);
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

std::optional<std::size_t> width_of(const TensorSpec& output) {
  if (!output.ranked || output.shape().back() < 0) return std::nullopt;
  return static_cast<std::size_t>(output.shape().back());
}

// For an output that the modules have yet to be run on.
Result<Wiring> wire_modules(const TensorSpec& output, Yield yield, const TextConfig& text_config) {
  if (!text_config.runnable) {
    return invalid(
        "{}. The graph leaves it out; export the whole model with "
        "`optimum-cli export onnx --library-name sentence_transformers`",
        text_config.runnable.error().message);
  }
  const std::size_t copies = std::max(text_config.pooling.size(), 1UZ);
  const auto width = width_of(output).transform([&](std::size_t one) { return copies * one; });
  WEIR_TRY(check_widths(text_config.modules, width));
  return Wiring{.output = output,
                .yield = yield,
                .gives = !text_config.modules.empty() && text_config.modules.back().scores
                             ? Gives::scores
                             : Gives::embedding};
}

Result<Wiring> wire_tokens(const TensorSpec& tokens, const TextConfig& text_config) {
  const bool guessed = tokens.name != "last_hidden_state" && tokens.name != "token_embeddings";
  const auto width = width_of(tokens);
  // Such are a tagger's scores, and a language model's.
  if (guessed && width && text_config.width && std::cmp_not_equal(*width, *text_config.width)) {
    return invalid("its output {} has {} numbers for a token, but its hidden states have {}",
                   quote(tokens.name), *width, *text_config.width);
  }
  WEIR_LET(Wiring wiring, wire_modules(tokens, Yield::token_vectors, text_config));
  wiring.guessed = guessed;
  return wiring;
}

// The engine keeps only the logits that are needed, and an export gives them all.
Result<Wiring> wire_words(const Contract& contract, const TextConfig& text_config) {
  WEIR_TRY(text_config.runnable);
  const auto* logits = output_like(contract, 2, {"highest_logits", "word_logits"});
  if (logits == nullptr) logits = output_like(contract, 3, {"logits"});
  if (logits == nullptr) {
    return invalid("{} needs an output \"logits\" of [batch, length, words]",
                   text_config.splade ? "SPLADE" : "LogitScore");
  }
  return Wiring{.output = *logits,
                .yield = Yield::word_logits,
                .gives = text_config.splade ? Gives::embedding : Gives::scores};
}

std::optional<Wiring> wire_logits(const Contract& contract, const TextConfig& text_config) {
  const auto* starts = output_like(contract, 2, {"start_logits"});
  if (const auto* ends = output_like(contract, 2, {"end_logits"});
      starts != nullptr && ends != nullptr) {
    return Wiring{.output = *starts,
                  .yield = Yield::result,
                  .gives = Gives::answers,
                  .end_output = ends->name};
  }
  const bool each_token = text_config.tags || text_config.answers;
  const auto* logits = output_like(contract, each_token ? 3 : 2, {"logits"});
  if (logits == nullptr) return std::nullopt;
  const Gives of_tokens = text_config.tags ? Gives::tags : Gives::answers;
  return Wiring{
      .output = *logits, .yield = Yield::result, .gives = each_token ? of_tokens : Gives::scores};
}

Result<Wiring> wire_output(const Contract& contract, const TextConfig& text_config) {
  if (text_config.splade || !text_config.scored_words.empty()) {
    return wire_words(contract, text_config);
  }
  if (auto logits = wire_logits(contract, text_config)) return *std::move(logits);
  const auto* tokens = output_like(contract, 3, {"last_hidden_state", "token_embeddings", ""});
  const auto* whole = output_like(contract, 2, {"sentence_embedding"});
  // The graph's own embedding has been through every module, even those that Weir can't run.
  const bool pools = !text_config.pooling.empty() && tokens != nullptr;
  if (whole != nullptr && (!pools || !text_config.runnable)) {
    return Wiring{.output = *whole, .yield = Yield::result};
  }
  if (pools) return wire_tokens(*tokens, text_config);
  const std::string name = text_config.pooled_output.value_or("text_embeds");
  if (const auto* pooled = output_like(contract, 2, {name})) {
    return wire_modules(*pooled, Yield::one_vector, text_config);
  }
  if (text_config.pooled_output) return invalid("it has no output called {}", quote(name));
  const auto* other = output_like(contract, 2, {""});
  const bool pooler = other != nullptr && other->name == "pooler_output";
  const bool scores =
      other != nullptr && !pooler && (text_config.classifies || text_config.cross_encoder);
  if (tokens != nullptr && !scores) return wire_tokens(*tokens, text_config);
  if (other == nullptr || (pooler && !text_config.pooling.empty())) {
    return invalid("it has no output of hidden states, embeddings or [batch, labels] logits");
  }
  return Wiring{.output = *other,
                .yield = Yield::result,
                .gives = scores ? Gives::scores : Gives::embedding,
                .guessed = true};
}

// Fails if the graph has settled something that was to be done otherwise.
Status check_output(const Wiring& wiring, const TextConfig& text_config) {
  if (wiring.gives != Gives::embedding || text_config.splade) return {};
  const std::string name = quote(wiring.output.name);
  if (text_config.cross_encoder) {
    return invalid("it is a CrossEncoder, but {} holds no scores", name);
  }
  if (!text_config.pooling_set || wiring.yield == Yield::token_vectors) return {};
  return invalid("a pooling is set, but only {} will do, which the graph has pooled{}", name,
                 text_config.runnable ? "" : ": " + text_config.runnable.error().message);
}

}  // namespace

std::vector<NamedValue> Wiring::feed(std::span<const Sequence> sequences,
                                     std::int64_t first_position) const {
  Lod lod = {0};
  for (const Sequence& sequence : sequences) lod.push_back(lod.back() + std::ssize(sequence.ids));
  std::vector<NamedValue> values;
  for (const auto& [layout, source] : inputs) {
    std::vector<double> numbers;
    for (const auto& [ids, type_ids, text_end] : sequences) {
      if (source == Content::ids) numbers.append_range(ids);
      if (source == Content::type_ids) numbers.append_range(type_ids);
      if (source == Content::mask) numbers.insert(numbers.end(), ids.size(), layout.unmasked());
      if (source == Content::positions) {
        numbers.append_range(std::views::iota(first_position, first_position + std::ssize(ids)));
      }
    }
    values.emplace_back(layout.spec.name,
                        Value{from_doubles(layout.spec.dtype, {lod.back()}, numbers), lod});
  }
  return values;
}

Result<Wiring> wire(const Contract& contract, const TextConfig& text_config) {
  std::vector<Wiring::Input> inputs;
  for (const InputLayout& layout : contract.inputs) {
    WEIR_LET(auto input, wire_input(layout));
    inputs.push_back(std::move(input));
  }
  if (!std::ranges::contains(inputs, Content::ids, &Wiring::Input::content)) {
    return invalid("it has no input called input_ids");
  }
  WEIR_LET(Wiring wiring, wire_output(contract, text_config));
  WEIR_TRY(check_output(wiring, text_config));
  wiring.inputs = std::move(inputs);
  const auto* tokens = wiring.yield == Yield::token_vectors
                           ? &wiring.output
                           : output_like(contract, 3, {"token_embeddings", "last_hidden_state"});
  if (tokens != nullptr) wiring.token_output = tokens->name;
  return wiring;
}

}  // namespace weir
