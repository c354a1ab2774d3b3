#include <algorithm>
#include <cmath>
#include <ranges>

#include "post_norm.h"
#include "weir/base/text.h"

namespace weir::encoder {
namespace {

// Whether a list, or a string such as "p2c|c2p", has that word.
bool deberta_lists(const Config& config, const char* key, std::string_view word) {
  const std::string all =
      config.is_text(key) ? config.text(key, "") : joined(config.texts(key), '|');
  return std::ranges::any_of(std::views::split(all, '|'), [&](auto part) {
    return equal_ignoring_case(trim(std::string_view(part)), word);
  });
}

// `at` is the module of the attention.
DistancesSpec deberta_distances(const Source& source, const Architecture& model,
                                const std::string& at) {
  const Config& config = source.config;
  const std::size_t reach = config.size_if_any("max_relative_positions").value_or(model.max_length);
  const auto buckets = config.size_if_any("position_buckets");
  if (buckets && (*buckets < 2 || reach <= (*buckets / 2) + 1)) {
    config.refuse("position_buckets", "it must be from 2 to under twice the relative positions");
  }
  DistancesSpec distances{
      .table = {source.base + "encoder.rel_embeddings", 2 * buckets.value_or(reach)},
      .log_reach = buckets ? std::optional(reach) : std::nullopt,
      .longest = model.max_length};
  if (deberta_lists(config, "norm_rel_ebd", "layer_norm")) {
    distances.norm = {source.base + "encoder.LayerNorm", model.final_norm.epsilon};
  }
  const std::string own = config.flag("share_att_key", false) ? at : at + "pos_";
  if (deberta_lists(config, "pos_att_type", "c2p")) {
    distances.keys = {{own + "key_proj"}, model.width, model.width};
  }
  if (deberta_lists(config, "pos_att_type", "p2c")) {
    distances.queries = {{own + "query_proj"}, model.width, model.width};
  }
  return distances;
}

// It follows the first layer, and its norm takes the place of that layer's last.
void add_convolution(const Source& source, std::size_t taps, Architecture& model) {
  source.config.expect("conv_groups", 1);
  if (taps % 2 == 0 || taps > 15 || model.sublayers.size() < 3) {
    source.config.refuse("conv_kernel_size", "it must be odd, at most 15, and precede a layer");
  }
  const std::string at = source.base + "encoder.conv.";
  const std::size_t width = model.width;
  SublayerSpec& next = model.sublayers[2];
  next.before = {
      .norm = next.norm,
      .input_norm = model.sublayers.front().norm,
      .taps = {.modules = {at + "conv"},
               .inputs = width * taps,
               .outputs = width,
               .stored = {{{at + "conv.weight", shape_of(width, width, taps)}, at + "conv.bias"}}},
      .activation = {at + "residual", source.activation("conv_act", "tanh")}};
  next.norm.module = at + "LayerNorm";
}

}  // namespace

// Version 3 differs from 2 only in how it was trained.
Architecture deberta(const Source& source) {
  const Config& config = source.config;
  const std::size_t width = config.size("hidden_size", 1536);
  const LayerSizes sizes{.vocabulary = source.vocabulary(128'100),
                         .width = width,
                         .inner_width = config.size("intermediate_size", 6144),
                         .layers = source.layers("num_hidden_layers", 24),
                         .heads = source.heads("num_attention_heads", width, 24),
                         .activation = source.activation("hidden_act"),
                         .epsilon = config.number("layer_norm_eps", 1e-7)};
  const std::size_t depth = width / sizes.heads;
  config.expect("attention_head_size", depth);
  config.expect("embedding_size", width);
  config.expect("pooler_hidden_size", width);
  Architecture model = post_norm_encoder(source, sizes,
                                         {.query = "attention.self.query_proj",
                                          .key = "attention.self.key_proj",
                                          .value = "attention.self.value_proj"});
  if (!config.flag("position_biased_input", true)) model.words().positions.reset();
  add_token_types(source, 0, model);

  const int terms = 1 + (deberta_lists(config, "pos_att_type", "c2p") ? 1 : 0) +
                    (deberta_lists(config, "pos_att_type", "p2c") ? 1 : 0);
  for (std::size_t i = 0; i < sizes.layers; ++i) {
    auto& attention = std::get<AttentionSpec>(model.sublayers[2 * i].mix);
    attention.scale = 1 / std::sqrt(static_cast<double>(depth) * terms);
    if (terms == 1 || !config.flag("relative_attention", false)) continue;
    attention.distances = deberta_distances(
        source, model, std::format("{}encoder.layer.{}.attention.self.", source.base, i));
  }
  if (const auto taps = config.size_if_any("conv_kernel_size")) {
    add_convolution(source, *taps, model);
  }

  if (source.task == Task::classify) {
    model.head = {Pool::picked,
                  {{.dense = {{"pooler.dense"}, width, width},
                    .activation = {"pooler.activation", source.activation("pooler_hidden_act")}}},
                  source.classifier(width)};
  }
  if (source.task == Task::predict_masked) {
    config.expect("legacy", true);
    model.head = bert_words(source, model);
  }
  return model;
}

}  // namespace weir::encoder
