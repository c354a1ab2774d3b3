#pragma once

#include <functional>
#include <memory>
#include <numeric>
#include <utility>

#include "weir/backend/engine.h"
#include "weir/base/text.h"
#include "weir/tensor/testing.h"

// For tests only: models written as C++ functions, so that the core is tested without a runtime.
namespace weir::testing {

using Tensors = std::vector<Tensor>;
using Function = std::function<Result<Tensors>(std::span<const Tensor>, const std::stop_token&)>;

// Each axis is a size, such as "8", or the name of one that varies.
inline TensorSpec spec(std::string name, std::initializer_list<std::string> axes,
                       DType dtype = DType::fp32) {
  TensorSpec made{std::move(name), dtype};
  for (const std::string& axis : axes) {
    const auto size = parse_number<std::int64_t>(axis);
    made.axes.push_back(size ? Axis{.size = *size} : Axis{.name = axis});
  }
  return made;
}

class FakeWorker final : public Worker {
 public:
  explicit FakeWorker(Function function, Allocator allocator = {})
      : function_(std::move(function)), allocator_(std::move(allocator)) {}

  [[nodiscard]] Allocator allocator() override { return allocator_; }

  Result<Tensors> run(std::span<const Tensor> inputs, std::stop_token stop) override {
    return function_(inputs, stop);
  }

 private:
  Function function_;
  Allocator allocator_;
};

// Whatever its function does, its graph says that it sums each row, unless it is `opaque`.
class FakeEngine final : public Engine {
 public:
  FakeEngine(Signature signature, Function function, bool opaque = false)
      : signature_(std::move(signature)), function_(std::move(function)), opaque_(opaque) {}

  [[nodiscard]] std::string_view platform() const override { return "fake"; }
  [[nodiscard]] const Signature& signature() const override { return signature_; }
  [[nodiscard]] Result<Graph> describe() const override {
    if (opaque_ || signature_.outputs.empty()) return invalid("it has no graph");
    return Graph{{{.op_type = "ReduceSum",
                   .inputs = {signature_.inputs.at(0).name},
                   .outputs = {signature_.outputs[0].name},
                   .attributes = {{"axes", {1}}, {"keepdims", {0}}}}}};
  }
  Result<std::unique_ptr<Worker>> make_worker() override {
    return std::make_unique<FakeWorker>(function_);
  }

 private:
  Signature signature_;
  Function function_;
  bool opaque_;
};

using Row = std::span<const double>;

inline double sum(Row row) { return std::reduce(row.begin(), row.end()); }

// The model from [batch, length] to [batch] that applies `reduce` to each row, given all of them.
inline Function over_rows(std::function<double(Row row, Row batch)> reduce) {
  return [reduce = std::move(reduce)](std::span<const Tensor> inputs, const std::stop_token&) {
    const Doubles values = to_doubles(inputs[0]);
    const auto width = static_cast<std::size_t>(inputs[0].shape()[1]);
    Doubles results(static_cast<std::size_t>(inputs[0].shape()[0]));
    for (std::size_t i = 0; i < results.size(); ++i) {
      results[i] = reduce(Row(values).subspan(i * width, width), values);
    }
    return Tensors{floats({std::ssize(results)}, results)};
  };
}

inline Function row_sums() {
  return over_rows([](Row row, Row) { return sum(row); });
}

inline Signature rows_signature(const std::string& batch = "batch") {
  return {{spec("x", {batch, "length"})}, {spec("y", {batch})}};
}

}  // namespace weir::testing
