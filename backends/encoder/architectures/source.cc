// What several families read from a config in the same way.

#include <cmath>

#include "../checkpoint/checkpoint.h"
#include "../layers/activation.h"
#include "families.h"

namespace weir::encoder {

std::size_t Source::vocabulary(std::size_t otherwise) const {
  return config.size("vocab_size", otherwise, 1 << 24);
}

std::size_t Source::positions(std::size_t otherwise) const {
  return config.size("max_position_embeddings", otherwise, 1 << 17);
}

std::size_t Source::layers(const char* key, std::size_t otherwise) const {
  return config.size(key, otherwise, 256);
}

std::size_t Source::heads(const char* key, std::size_t width, std::size_t otherwise) const {
  const std::size_t count = config.size(key, otherwise);
  if (width % count != 0) config.refuse(key, std::format("it must divide the width, {}", width));
  return count;
}

std::string Source::activation(const char* key, const char* otherwise) const {
  std::string name = config.text(key, otherwise);
  if (!Activation::known(name)) config.refuse(key, "the encoder engine has no such activation");
  return name;
}

bool Source::slides(std::size_t layer, bool otherwise) const {
  if (!config.has("layer_types")) return otherwise;
  const std::vector<std::string> types = config.texts("layer_types");
  const std::string type = layer < types.size() ? types[layer] : "";
  if (type == "sliding_attention" || type == "full_attention") return type == "sliding_attention";
  config.refuse("layer_types", "each layer must have full_attention or sliding_attention");
}

LinearSpec Source::classifier(std::size_t width, const char* module) const {
  return {{module != nullptr ? module : labels_module}, width, labels};
}

LinearSpec Source::word_logits(const Architecture& model, const std::string& module,
                               const std::optional<std::string>& tied_bias) const {
  const TableSpec& words = model.words().words;
  const auto own = [&](const char* part, const std::string& otherwise) {
    const std::string name = module + part;
    return checkpoint != nullptr && checkpoint->has_prefix(name) ? name : otherwise;
  };
  const std::string table = words.module + ".weight";
  const bool tied = config.flag("tie_word_embeddings", true);
  return {.modules = {module},
          .inputs = model.width,
          .outputs = words.rows,
          .bias = tied_bias.has_value(),
          .stored = {{{own(".weight", tied ? table : module + ".weight"),
                       shape_of(words.rows, model.width)},
                      own(".bias", tied_bias.value_or(""))}}};
}

HeadSpec Source::masked_head(HeadSpec::Hidden hidden, LinearSpec words) const {
  const bool highest = wanted.text("masked_words", "") == "highest";
  return {Pool::each_token, std::move(hidden), std::move(words),
          highest ? "highest_logits" : "logits", highest};
}

RotarySpec read_rotary(const Config& rope, double base, std::size_t depth) {
  if (depth % 2 != 0) rope.refuse("rope_theta", "a head that is rotated must have an even width");
  const char* const type_key = rope.has("type") ? "type" : "rope_type";
  const std::string type = rope.text(type_key, "default");
  // The last is GTE's own.
  if (type != "default" && type != "linear" && type != "ntk") {
    rope.refuse(type_key, "the encoder engine implements default, linear and ntk");
  }
  for (const std::string& key : rope.keys()) {
    const bool known = key == "type" || key == "rope_type" || key == "rope_theta" ||
                       (key == "factor" && type != "default");
    if (key == "partial_rotary_factor") {
      rope.expect("partial_rotary_factor", 1);
    } else if (!known) {
      rope.expect(key.c_str(), nullptr);
    }
  }
  base = rope.number("rope_theta", base);
  const double factor = rope.number("factor", 1);
  if (type != "ntk") return {base, factor};
  return {base * factor, std::pow(factor, 2 / static_cast<double>(depth))};
}

Config rope_of(const Config& config) {
  config.expect("partial_rotary_factor", 1);
  return config.object(config.has("rope_scaling") ? "rope_scaling" : "rope_parameters");
}

}  // namespace weir::encoder
