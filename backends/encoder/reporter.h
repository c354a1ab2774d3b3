#pragma once

#include <map>
#include <string>
#include <vector>

#include "batch.h"
#include "model.h"

namespace weir::encoder {

// Tells a twin's tap of each step of one pass. Tensors are padded again for it, to the shapes that
// PyTorch's modules give.
class Reporter {
 public:
  Reporter(const Model& twin, const WeirTap& tap, const Batch& batch, const Tokens& tokens);

  void see(const std::string& name, Rows rows);

 private:
  struct Value {
    Shape shape;
    std::vector<float> elements;
  };

  [[nodiscard]] Value padded(const Step& step, Rows rows) const;
  [[nodiscard]] std::map<std::string, Value> weights_of(const Step& step) const;
  [[nodiscard]] std::string parameters_of(const Step& step) const;
  void report(const Step& step, const Value& result) const;

  const Model& twin_;
  const WeirTap& tap_;
  const Batch& batch_;
  const Tokens& tokens_;
  std::size_t next_ = 0;
  std::map<std::string, Value> values_;  // Those that a later step reads.
  std::map<std::string, std::size_t> last_reader_;
};

}  // namespace weir::encoder
