#pragma once

#include <weir/backend.h>

#include <cstdint>
#include <deque>
#include <string>
#include <utility>
#include <vector>

#include "spec.h"

// Describing a graph to a WeirGraphSink.
namespace weir::backend {

// Enough for any list of axes or sizes.
inline constexpr std::int64_t kShortList = 64;

using Names = std::vector<std::string>;

struct Numbers {
  std::vector<std::int64_t> integers;
  std::vector<double> reals;
};

struct Attribute {
  std::string name;
  Numbers numbers;
  Names texts;
};

struct Operation {
  std::string op_type;
  Names inputs;
  Names outputs;
  std::vector<Attribute> attributes;
  std::string name;
  std::string domain;
  std::int64_t parent = WEIR_UNKNOWN;
};

class GraphWriter {
 public:
  GraphWriter(const WeirGraphSink& sink, std::int64_t opset) : sink_(&sink), opset_(opset) {}

  void value(Spec spec) const { sink_->value(sink_->context, spec.view()); }

  // `numbers` are passed on if they are few, and fill the shape.
  void constant(const std::string& name, WeirDType dtype, std::vector<std::int64_t> shape,
                const Numbers& numbers) const {
    Spec spec;
    spec.name = name;
    spec.dtype = dtype;
    spec.ranked = true;
    spec.shape = std::move(shape);
    double count = 1;
    for (const std::int64_t size : spec.shape) count *= static_cast<double>(size);
    const bool real = !numbers.reals.empty();
    const WeirTensor content{
        .struct_size = sizeof content,
        .dtype = real ? WEIR_FP64 : WEIR_INT64,
        .device = {WEIR_DEVICE_CPU, 0},
        .rank = spec.shape.size(),
        .shape = spec.shape.data(),
        .data = real ? static_cast<const void*>(numbers.reals.data()) : numbers.integers.data()};
    const auto given = static_cast<double>(real ? numbers.reals.size() : numbers.integers.size());
    const bool known = given == count && count <= kShortList;
    sink_->constant(sink_->context, spec.view(), known ? &content : nullptr);
  }

  // Gives the node's position.
  std::int64_t node(const Operation& operation) {
    std::deque<std::vector<const char*>> texts;
    std::deque<WeirAttribute> storage;
    std::vector<const WeirAttribute*> attributes;
    for (const Attribute& each : operation.attributes) {
      const auto& [integers, reals] = each.numbers;
      texts.push_back(c_strings(each.texts));
      storage.push_back({sizeof(WeirAttribute), each.name.c_str(), integers.size(), integers.data(),
                         reals.size(), reals.data(), each.texts.size(), texts.back().data()});
      attributes.push_back(&storage.back());
    }
    const auto inputs = c_strings(operation.inputs);
    const auto outputs = c_strings(operation.outputs);
    const WeirNode view{.struct_size = sizeof view,
                        .name = operation.name.c_str(),
                        .op_type = operation.op_type.c_str(),
                        .opset = opset_,
                        .parent = operation.parent,
                        .input_count = inputs.size(),
                        .inputs = inputs.data(),
                        .output_count = outputs.size(),
                        .outputs = outputs.data(),
                        .attribute_count = attributes.size(),
                        .attributes = attributes.data(),
                        .domain = operation.domain.c_str()};
    sink_->node(sink_->context, &view);
    return written_++;
  }

  void body(std::int64_t holder, const std::string& name, const Names& inputs,
            const Names& outputs) const {
    if (!WEIR_HAS(WeirGraphSink, sink_, body)) return;
    const auto taken = c_strings(inputs);
    const auto given = c_strings(outputs);
    const WeirBody view{sizeof view,  holder,       name.c_str(), taken.size(),
                        taken.data(), given.size(), given.data()};
    sink_->body(sink_->context, &view);
  }

 private:
  static std::vector<const char*> c_strings(const Names& names) {
    std::vector<const char*> strings;
    strings.reserve(names.size());
    for (const std::string& name : names) strings.push_back(name.c_str());
    return strings;
  }

  const WeirGraphSink* sink_;
  std::int64_t opset_;
  std::int64_t written_ = 0;
};

}  // namespace weir::backend
