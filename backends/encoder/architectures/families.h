#pragma once

#include <string>

#include "../checkpoint/config.h"
#include "architecture.h"

// Each family is a function from its config to its layers, in a file of its own, and a line in the
// table of families.cc.
namespace weir::encoder {

class Checkpoint;

enum class Task : std::uint8_t { encode, classify_sequence, classify_tokens };

// What is known of a model before its family is asked.
struct Source {
  const Config& config;
  std::string base;  // What the encoder's weights start with, such as "bert.", or nothing.
  Task task;
  std::size_t labels;

  // These refuse what the engine does not implement.
  [[nodiscard]] std::size_t vocabulary(std::size_t otherwise) const;
  [[nodiscard]] std::size_t positions(std::size_t otherwise) const;
  [[nodiscard]] std::size_t layers(const char* key, std::size_t otherwise) const;
  [[nodiscard]] std::size_t heads(const char* key, std::size_t width) const;
  [[nodiscard]] std::string activation(const char* key) const;

  // For token classification, and the last step of any other head.
  [[nodiscard]] LinearSpec classifier(std::size_t width, const char* module = "classifier") const;
};

Architecture bert(const Source& source);
Architecture distilbert(const Source& source);
Architecture modernbert(const Source& source);
Architecture mpnet(const Source& source);
Architecture roberta(const Source& source);

// The architecture that `config` names, or a failure that says what the engine lacks. Without a
// checkpoint, the names of weights may lack their prefix.
Architecture read_architecture(const Config& config, const Checkpoint* checkpoint);

}  // namespace weir::encoder
