#pragma once

#include <weir/backend.h>

#include <cstddef>
#include <map>
#include <openvino/core/model.hpp>
#include <openvino/runtime/infer_request.hpp>
#include <string>
#include <vector>

namespace weir::openvino {

// OpenVINO shows a tensor only as an output. So a twin has every tensor for one, and its operators
// are reported once the whole run is over.
class Taps {
 public:
  // Adds the outputs to `graph`, after its own.
  Taps(ov::Model& graph, const WeirTap& sink);

  void report(ov::InferRequest& finished) const;

 private:
  struct Operand {
    std::string name;
    enum class Source : std::uint8_t { input, output, constant } source;
    std::size_t position;  // Among those of its source.
  };
  struct Operator {
    std::string name;
    std::string type;
    std::vector<Operand> operands;  // Its inputs, and then its outputs.
    std::size_t input_count = 0;
  };

  void add(const ov::Output<ov::Node>& value, ov::Model& graph, Operator& to);

  WeirTap sink_;
  std::vector<Operator> operators_;
  std::vector<ov::Tensor> constants_;
  std::map<ov::Output<ov::Node>, Operand> known_;
};

}  // namespace weir::openvino
