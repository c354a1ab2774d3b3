#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "weir/model/model.h"
#include "weir/model/view.h"
#include "weir/repository/triton/config.h"

namespace weir {

// Stands between the tensors that a config declares and those that its model has.
class Translator {
 public:
  // By output: the shapes that the flat outputs of one request are to be given.
  using Scatter = std::map<std::string, Shape>;

  // Fails, naming the line, if the config contradicts the model.
  static Result<Translator> make(triton::Config config, const ModelFacts& facts);

  // Checks a request against `view`, which is of the same config, and makes it the model's.
  Result<Scatter> to_model(const ModelView& view, Request& request) const;
  Status to_client(const Scatter& scatter, Reply& reply) const;

 private:
  Translator(triton::Config config, const ModelFacts& facts);

  Status check_against(const ModelFacts& facts);
  Status translate_input(const ModelView& view, NamedValue& input) const;
  void add_batch_inputs(std::vector<NamedValue>& inputs) const;

  triton::Config config_;
  std::map<std::string, Kind> kinds_;  // Of the model's inputs.
};

}  // namespace weir
