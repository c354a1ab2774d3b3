#pragma once

#include <string>

#include "../checkpoint/config.h"
#include "architecture.h"

// Each family is a function from its config to its layers, in a file of its own, and a line in the
// table of families.cc.
namespace weir::encoder {

class Checkpoint;

enum class Task : std::uint8_t {
  encode,
  classify,         // A text or an image.
  classify_tokens,  // Finding an answer's two ends is one case.
  predict_masked,   // Each token's word, as SPLADE does.
  predict_next,     // Some words' logits after the last token.
};

// What is known of a model before its family is asked.
struct Source {
  const Config& config;
  const Config& wanted;  // WeirLoadOptions::task.
  std::string base;      // What the encoder's weights start with, such as "bert.", or nothing.
  Task task;
  std::size_t labels;
  const char* labels_module;     // The usual name of a classifier's last product.
  const Checkpoint* checkpoint;  // Null if only the config is being judged.

  // These refuse what the engine does not implement.
  [[nodiscard]] std::size_t vocabulary(std::size_t otherwise) const;
  [[nodiscard]] std::size_t positions(std::size_t otherwise) const;
  [[nodiscard]] std::size_t layers(const char* key, std::size_t otherwise) const;
  [[nodiscard]] std::size_t heads(const char* key, std::size_t width,
                                  std::size_t otherwise = 12) const;
  [[nodiscard]] std::string activation(const char* key, const char* otherwise = "gelu") const;

  // Whether "layer_types" gives that layer a window.
  [[nodiscard]] bool slides(std::size_t layer, bool otherwise) const;

  // For token classification, and the last step of any other head.
  [[nodiscard]] LinearSpec classifier(std::size_t width, const char* module = nullptr) const;

  // The product that gives each word a logit. Where the checkpoint has no weights for `module`,
  // they are tied to the table of words, and its bias is `tied_bias`.
  [[nodiscard]] LinearSpec word_logits(const Architecture& model, const std::string& module,
                                       const std::optional<std::string>& tied_bias) const;

  // For Task::predict_masked.
  [[nodiscard]] HeadSpec masked_head(HeadSpec::Hidden hidden, LinearSpec words) const;
};

// From an object such as "rope_parameters". `base` is for one that gives none.
RotarySpec read_rotary(const Config& rope, double base, std::size_t depth);

// The object that a model of one rotation describes it in.
Config rope_of(const Config& config);

Architecture bert(const Source& source);
Architecture clip(const Source& source);
Architecture clip_text(const Source& source);
Architecture clip_vision(const Source& source);
Architecture deberta(const Source& source);
Architecture dinov2(const Source& source);
Architecture distilbert(const Source& source);
Architecture gemma3(const Source& source);
Architecture gte(const Source& source);
Architecture modernbert(const Source& source);
Architecture mpnet(const Source& source);
Architecture nomic_bert(const Source& source);
Architecture qwen3(const Source& source);
Architecture roberta(const Source& source);
Architecture vit(const Source& source);

// The architecture that `config` names, or a failure that says what the engine lacks. Without a
// checkpoint, the names of weights may lack their prefix.
Architecture read_architecture(const Config& config, const Checkpoint* checkpoint,
                               const Config& wanted = Config(Json::object()));

}  // namespace weir::encoder
