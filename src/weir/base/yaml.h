#pragma once

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <sstream>
#include <string>
#include <utility>
#include <vector>

namespace weir {

// YAML::LoadAll, but for text such as a stray comma, where that reads empty documents for ever.
// Throws as it does.
inline std::vector<YAML::Node> load_documents(const std::string& text) {
  struct Progress final : YAML::EventHandler {
    using Mark = const YAML::Mark&;
    using Text = const std::string&;

    void OnDocumentStart(Mark mark) override {
      if (std::exchange(last, mark.pos) == mark.pos) {
        throw YAML::ParserException(mark, "nothing can start with this");
      }
    }
    void OnDocumentEnd() override {}
    void OnNull(Mark, YAML::anchor_t) override {}
    void OnAlias(Mark, YAML::anchor_t) override {}
    void OnScalar(Mark, Text, YAML::anchor_t, Text) override {}
    void OnSequenceStart(Mark, Text, YAML::anchor_t, YAML::EmitterStyle::value) override {}
    void OnSequenceEnd() override {}
    void OnMapStart(Mark, Text, YAML::anchor_t, YAML::EmitterStyle::value) override {}
    void OnMapEnd() override {}

    int last = -1;
  };
  std::istringstream stream(text);
  YAML::Parser parser(stream);
  Progress progress;
  while (parser.HandleNextDocument(progress)) {
  }
  return YAML::LoadAll(text);
}

}  // namespace weir
