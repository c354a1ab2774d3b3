#include "weir/probe/settings.h"
#include "targets.h"
#include "weir/bench/results/run_file.h"
#include "weir/bench/training/section.h"
#include "weir/repository/hub/external_weights.h"
#include "weir/repository/hub/listing.h"
#include "weir/repository/hub/reference.h"
#include "weir/repository/settings_file.h"
#include "weir/repository/triton/config.h"
#include "weir/repository/triton/names.h"
#include "weir/tables/spec.h"
#include "weir/tasks/image/image_config.h"
#include "weir/tasks/text/text_config.h"

namespace weir::fuzz {

void settings(std::string_view input) {
  const auto [name, text] = split_at(input, "\n");
  const auto file = [&] { return scratch_file(name, text); };
  if (name == "weir.yaml") std::ignore = read_settings(file(), {});
  if (name == "probe.json") std::ignore = parse_probe_settings(text);
  if (name == "recipe.yaml") std::ignore = training::read_section(file(), "pytorch_config");
  if (name == "result.json") std::ignore = results::from_json(text);
  if (name == "labels.txt") std::ignore = triton::read_labels(file());
  if (name == "aliases.prototxt") std::ignore = triton::read_aliases(file());
  if (name == "config.pbtxt") {
    const auto config = triton::read_config(file());
    if (config) std::ignore = triton::to_settings(*config, {});
  }
  if (name == "table.json") {
    const auto spec = tables::parse_spec(text);
    require(!spec || tables::parse_spec(to_json(*spec)).value_or(tables::Spec()) == *spec);
  }
  if (name == "model.onnx" || name == "model.safetensors.index.json") {
    std::ignore = hub::external_weights({std::string(name)}, file(), {});
  }
  if (name == "preprocessor_config.json" || name == "processor_config.json" ||
      name == "config.json") {
    const auto folder = file().parent_path();
    std::ignore = read_image_config({&folder, 1}, std::nullopt);
  }
  if (name == "hub") {
    std::ignore = hub::parse_reference(text);
    std::ignore = hub::parse_commit(text);
    std::ignore = hub::parse_tree(text);
  }
  if (name == "config.json" || name == "modules.json" || name == "sentence_bert_config.json" ||
      name == "config_sentence_transformers.json" || name == "tokenizer_config.json" ||
      name == "special_tokens_map.json" || name == "added_tokens.json" ||
      name == "chat_template.jinja") {
    std::ignore = read_text_config({.folders = {file().parent_path()}});
  }
}

}  // namespace weir::fuzz
