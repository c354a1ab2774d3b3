#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "graph.h"

namespace weir::backend {

using Integers = std::vector<std::int64_t>;

// Thrown for an operator whose form has no translation. It is then described as unknown.
struct Untranslated {};

inline Attribute ints(std::string name, Integers values) {
  return {std::move(name), {std::move(values)}};
}

// Looks `name` up in a list such as "add:Add sub:Sub Relu", where one word stands for itself.
inline std::optional<std::string> renamed(std::string_view name, std::string_view list) {
  while (!list.empty()) {
    const std::string_view entry = list.substr(0, list.find(' '));
    list.remove_prefix(std::min(entry.size() + 1, list.size()));
    const std::size_t colon = entry.find(':');
    if (entry.substr(0, colon) == name) return std::string(entry.substr(colon + 1));
  }
  return std::nullopt;
}

// Describes another runtime's graph in ONNX's operators, and those of the domain "weir". They need
// only move positions about as the originals do, and treat masks alike.
class Translation {
 public:
  explicit Translation(const WeirGraphSink& sink) : writer(sink, kOpset) {}

  GraphWriter writer;
  std::string source;                  // The name of the node that is being translated.
  std::int64_t parent = WEIR_UNKNOWN;  // And the position of the one that holds it.

  std::string fresh() { return "%" + std::to_string(named_++); }

  // `op_type` may start with a domain and a dot. Gives the node's position.
  std::int64_t node(const std::string& op_type, Names inputs, Names outputs,
                    std::vector<Attribute> attributes = {}) {
    const std::size_t dot = op_type.rfind('.');
    return writer.node({op_type.substr(dot + 1), std::move(inputs), std::move(outputs),
                        std::move(attributes), source,
                        dot == std::string::npos ? "" : op_type.substr(0, dot), parent});
  }

  // Each gives the name of the value that it makes.
  std::string op(const std::string& op_type, Names inputs, std::vector<Attribute> attributes = {}) {
    std::string output = fresh();
    node(op_type, std::move(inputs), {output}, std::move(attributes));
    return output;
  }
  std::string constant(WeirDType dtype, Integers shape, const Numbers& numbers) {
    std::string name = fresh();
    writer.constant(name, dtype, std::move(shape), numbers);
    return name;
  }
  std::string list(const Integers& values) {
    return constant(WEIR_INT64, {std::ssize(values)}, {values});
  }
  std::string integer(std::int64_t value) { return constant(WEIR_INT64, {}, {{value}}); }
  std::string real(double value) { return constant(WEIR_FP32, {}, {{}, {value}}); }
  std::string cast(const std::string& value, WeirDType to) {
    return op("Cast", {value}, {ints("to", {to})});
  }

 private:
  static constexpr std::int64_t kOpset = 23;

  std::size_t named_ = 0;
};

}  // namespace weir::backend
