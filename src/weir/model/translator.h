#pragma once

#include <map>
#include <string>
#include <vector>

#include "weir/model/interface.h"
#include "weir/model/report.h"
#include "weir/model/view.h"

namespace weir {

// Stands between the tensors that an interface declares and those that its model has.
class Translator {
 public:
  // Fails, naming the line, if the interface contradicts the model.
  static Result<Translator> make(Interface interface, const ModelFacts& facts);

  // Checks a request against `view`, which is of the same interface, and makes it the model's.
  Result<OutputShapes> to_model(const ModelView& view, Request& request) const;
  Status to_client(const OutputShapes& shapes, Reply& reply) const;

 private:
  Translator(Interface interface, const ModelFacts& facts);

  Status check_against(const ModelFacts& facts);
  Status translate_input(const ModelView& view, NamedValue& input) const;
  void add_derived_inputs(std::vector<NamedValue>& inputs) const;

  Interface interface_;
  std::map<std::string, Kind> kinds_;  // Of the model's inputs.
};

}  // namespace weir
