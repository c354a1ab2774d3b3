// ATen's operators, in ONNX's terms.

#include <algorithm>

#include "script_values.h"
#include "tensors.h"

namespace weir::libtorch {
namespace {

using backend::Integers;
using backend::ints;
using backend::renamed;
using backend::Untranslated;

// Their further arguments are numbers that change no position.
constexpr std::string_view kUnary =
    "abs:Abs ceil:Ceil cos:Cos erf:Erf exp:Exp floor:Floor gelu:Gelu isnan:IsNaN log:Log neg:Neg "
    "relu:Relu sigmoid:Sigmoid sign:Sign sin:Sin sqrt:Sqrt tanh:Tanh logical_not:Not __not__:Not "
    "clone:Identity contiguous:Identity detach:Identity alias:Identity NumToTensor:Identity "
    "unchecked_cast:Identity Int:Squeeze ScalarImplicit:Squeeze item:Squeeze Float:Squeeze "
    "Bool:Squeeze numel:Size t:Transpose";
constexpr std::string_view kOtherElementwise =
    "celu elu hardsigmoid hardswish hardtanh isfinite isinf leaky_relu log1p log2 log_sigmoid mish "
    "nan_to_num reciprocal relu6 round rsqrt selu silu softplus square expm1 remainder fmod";
constexpr std::string_view kBinary =
    "mul:Mul pow:Pow eq:Equal lt:Less le:LessOrEqual gt:Greater ge:GreaterOrEqual maximum:Max "
    "minimum:Min clamp_min:Max clamp_max:Min logical_and:And logical_or:Or floor_divide:Div "
    "floordiv:Div matmul:MatMul bmm:MatMul mm:MatMul type_as:CastLike";
constexpr std::string_view kReducing =
    "sum:ReduceSum mean:ReduceMean amax:ReduceMax amin:ReduceMin any:ReduceMax all:ReduceMin "
    "prod:ReduceProd logsumexp:ReduceLogSumExp var:ReduceMean std:ReduceMean norm:ReduceMean "
    "linalg_vector_norm:ReduceMean";

backend::Numbers numbers_in(const at::Tensor& tensor) {
  if (tensor.numel() > backend::kShortList ||
      to_dtype(tensor.scalar_type()) == WEIR_DTYPE_UNKNOWN) {
    return {};
  }
  const bool real = tensor.is_floating_point();
  const at::Tensor flat = tensor.detach().to(at::kCPU, real ? at::kDouble : at::kLong).contiguous();
  if (real) return {{}, {flat.data_ptr<double>(), flat.data_ptr<double>() + flat.numel()}};
  return {{flat.data_ptr<std::int64_t>(), flat.data_ptr<std::int64_t>() + flat.numel()}};
}

class Aten {
 public:
  Aten(std::string op, const jit::Node& node, const std::vector<Held::Ref>& operands,
       backend::Translation& out)
      : op_(std::move(op)),
        schema_(node.maybeSchema()),
        operands_(&operands),
        out_(&out),
        read_(operands.size()) {}

  std::string translate() {
    for (const auto family : {&Aten::arithmetic, &Aten::making, &Aten::reshaping, &Aten::picking,
                              &Aten::reducing, &Aten::layers, &Aten::windows}) {
      if (std::string result = (this->*family)(); !result.empty()) return beside_unread(result);
    }
    throw Untranslated();
  }

 private:
  // A number that the translation left out, such as a scale, may still come from the batch's size.
  // As a further input, it must have nothing to do with the batch.
  std::string beside_unread(const std::string& result) {
    Names inputs = {result};
    for (std::size_t i = 0; i < operands_->size(); ++i) {
      Held& held = at(i);
      if (!read_[i] && !held.tensor && !held.constant && !held.items) inputs.push_back(held.name);
    }
    return inputs.size() == 1 ? result : op("Identity", inputs);
  }

  [[nodiscard]] bool is(std::string_view list) const { return renamed(op_, list).has_value(); }

  [[nodiscard]] Held& at(std::size_t i) const {
    if (i >= operands_->size()) throw Untranslated();
    return *(*operands_)[i];
  }

  // Null if this overload has no such argument, or it is None.
  [[nodiscard]] Held* named(const char* argument) const {
    const auto i = schema_ != nullptr ? schema_->argumentIndexWithName(argument) : std::nullopt;
    if (!i) return nullptr;
    Held& held = at(static_cast<std::size_t>(*i));
    return held.constant && held.constant->isNone() ? nullptr : &held;
  }

  std::string in(std::size_t i) {
    Held& held = at(i);
    read_[i] = true;
    return name_of(held, *out_);
  }
  std::string arg(const char* argument) {
    return named(argument) != nullptr
               ? in(static_cast<std::size_t>(schema_->argumentIndexWithName(argument).value_or(0)))
               : "";
  }

  static Integers numbers(const Held& held) {
    Integers all;
    if (held.items) {
      for (const Held::Ref& item : *held.items) all.push_back(numbers(*item).at(0));
      return all;
    }
    if (held.constant && held.constant->isInt()) return {held.constant->toInt()};
    if (held.constant && held.constant->isBool()) return {held.constant->toBool() ? 1 : 0};
    throw Untranslated();
  }
  Integers numbers(const char* argument) const {
    return named(argument) != nullptr ? numbers(*named(argument)) : Integers();
  }
  bool set(const char* argument) const {
    return named(argument) != nullptr && numbers(argument) != Integers{0};
  }
  [[nodiscard]] backend::Attribute axis() const { return ints("axis", numbers("dim")); }

  Names items(std::size_t i) {
    const auto& held = at(i).items;
    if (!held) throw Untranslated();
    Names names;
    for (const Held::Ref& item : *held) names.push_back(name_of(*item, *out_));
    return names;
  }

  std::string op(const std::string& op_type, Names inputs,
                 std::vector<backend::Attribute> attributes = {}) {
    return out_->op(op_type, std::move(inputs), std::move(attributes));
  }

  std::string typed(const std::string& value) {
    if (named("dtype") == nullptr) return value;
    if (!named("dtype")->constant) return op("weir.Elementwise", {value});
    return out_->cast(value, to_dtype(static_cast<at::ScalarType>(numbers("dtype").at(0))));
  }

  std::string arithmetic() {
    if (const auto unary = renamed(op_, kUnary)) return op(*unary, {in(0)});
    if (is(kOtherElementwise)) return op("weir.Elementwise", {in(0), arg("other")});
    if (is("bitwise_not __invert__")) return op("weir.Invert", {in(0)});
    if (is("dropout feature_dropout alpha_dropout") && !set("train")) {
      return op("Identity", {in(0)});
    }
    if (is("to")) {
      return named("other") != nullptr ? op("CastLike", {in(0), in(1)})
                                       : typed(op("Identity", {in(0)}));
    }
    if (is("clamp clip")) return op("Clip", {in(0), arg("min"), arg("max")});
    if (is("where") && operands_->size() == 3) return op("Where", {in(0), in(1), in(2)});
    if (is("masked_fill")) return op("Where", {in(1), in(2), in(0)});
    // On lists, these join and compare the wholes.
    const auto list = [](const c10::Argument& argument) {
      return argument.type()->kind() == c10::TypeKind::ListType;
    };
    if (operands_->size() < 2 ||
        (schema_ != nullptr && std::ranges::any_of(schema_->arguments(), list))) {
      return "";
    }
    if (const auto binary = renamed(op_, kBinary)) return op(*binary, {in(0), in(1)});
    if (is("__and__ bitwise_and __or__ bitwise_or")) {
      return op(op_.find("and") != op_.npos ? "BitwiseAnd" : "BitwiseOr", {in(0), in(1)});
    }
    if (is("min max") && named("dim") == nullptr) {
      return op(op_ == "min" ? "Min" : "Max", {in(0), in(1)});
    }
    if (is("ne")) return op("Not", {op("Equal", {in(0), in(1)})});
    if (is("div")) {
      return op("Div",
                {named("rounding_mode") != nullptr ? in(0) : out_->cast(in(0), WEIR_FP32), in(1)});
    }
    if (!is("add sub rsub")) return "";
    const auto scaled = [&](std::size_t i) {
      const Held* alpha = named("alpha");
      return alpha == nullptr || (alpha->constant && *alpha->constant == c10::IValue(1))
                 ? in(i)
                 : op("Mul", {in(i), arg("alpha")});
    };
    return is("rsub") ? op("Sub", {in(1), scaled(0)})
                      : op(is("add") ? "Add" : "Sub", {in(0), scaled(1)});
  }

  std::string making() {
    if (is("size")) {
      return named("dim") != nullptr ? op("Gather", {op("Shape", {in(0)}), in(1)})
                                     : op("Shape", {in(0)});
    }
    if (is("dim")) return op("Size", {op("Shape", {in(0)})});
    if (is("len")) return op("Gather", {op("Shape", {in(0)}), out_->integer(0)});
    // These say nothing of the values.
    if (is("device dtype layout is_cuda")) return op("weir.Elementwise", {out_->integer(0)});
    if (is("arange")) {
      const auto given = [&](const char* argument, std::int64_t usual) {
        return named(argument) != nullptr ? arg(argument) : out_->integer(usual);
      };
      return typed(op("Range", {given("start", 0), arg("end"), given("step", 1)}));
    }
    if (!is("zeros ones full zeros_like ones_like full_like new_zeros new_ones new_full")) {
      return "";
    }
    const std::string value = named("fill_value") != nullptr
                                  ? arg("fill_value")
                                  : out_->integer(op_.find("ones") != op_.npos ? 1 : 0);
    return typed(op("Expand", {value, op_.ends_with("like") ? op("Shape", {in(0)}) : arg("size")}));
  }

  std::string reshape(const std::string& sizes) {
    return op("Reshape", {in(0), sizes}, {ints("allowzero", {1})});
  }

  std::string reshaping() {
    if (is("view reshape") && named("dtype") == nullptr) return reshape(in(1));
    if (is("view_as reshape_as")) return reshape(op("Shape", {in(1)}));
    if (is("flatten")) {
      return reshape(op("weir.ResplicedShape", {in(0)},
                        {ints("axes", {numbers(at(1)).at(0), numbers(at(2)).at(0)})}));
    }
    if (is("unflatten")) {
      return reshape(op("weir.ResplicedShape", {in(0), in(2)},
                        {ints("axes", Integers(2, numbers(at(1)).at(0)))}));
    }
    if (is("transpose")) {
      return op("weir.SwapAxes", {in(0)},
                {ints("axes", {numbers(at(1)).at(0), numbers(at(2)).at(0)})});
    }
    if (is("permute")) return op("Transpose", {in(0), in(1)});
    if (is("unsqueeze")) return op("Unsqueeze", {in(0), in(1)});
    if (is("squeeze") && named("dim") == nullptr) return op("Squeeze", {in(0)});
    if (is("squeeze") && numbers("dim").size() == 1) {
      return op("weir.SqueezeIfOne", {in(0)}, {axis()});
    }
    if (is("expand_as")) return op("Expand", {in(0), op("Shape", {in(1)})});
    // A size of -1 keeps the axis, as 1 does in ONNX.
    if (is("expand")) {
      return op(
          "Expand",
          {in(0), op("Where", {op("Equal", {in(1), out_->integer(-1)}), out_->integer(1), in(1)})});
    }
    if (is("repeat")) {
      return op("Tile", {op("Expand", {in(0), out_->list(Integers(items(1).size(), 1))}), in(1)});
    }
    if (is("cat concat")) return op("Concat", items(0), {axis()});
    if (!is("stack")) return "";
    Names parts = items(0);
    for (std::string& part : parts) part = op("Unsqueeze", {part, arg("dim")});
    return op("Concat", parts, {axis()});
  }

  std::string picking() {
    if (is("embedding")) return op("Gather", {in(0), in(1)});
    if (is("__getitem__") && !at(0).items) return op("Gather", {in(0), in(1)});
    if (is("select index_select") && named("dim") != nullptr) {
      return op("Gather", {in(0), in(2)}, {axis()});
    }
    if (is("gather")) return op("GatherElements", {in(0), in(2)}, {axis()});
    if (is("tril triu")) return op("Trilu", {in(0), in(1)});
    if (is("slice")) {
      const auto bound = [&](const char* argument, std::int64_t open) {
        return named(argument) != nullptr ? arg(argument) : out_->integer(open);
      };
      return op("Slice",
                {in(0), bound("start", 0), bound("end", INT64_MAX), bound("dim", 0), arg("step")});
    }
    if (!is("index")) return "";
    Names indices = items(1);
    const auto skipped = std::ranges::count(indices, "");
    if (skipped + 1 == std::ssize(indices) && !indices.back().empty()) {
      return op("Gather", {in(0), indices.back()}, {ints("axis", {skipped})});
    }
    if (skipped > 0) return "";
    const std::string shape = op("Shape", {op("weir.Elementwise", indices)});
    for (std::string& each : indices) {
      each = op("Unsqueeze", {op("Expand", {each, shape}), out_->list({-1})});
    }
    return op("GatherND", {in(0), op("Concat", indices, {ints("axis", {-1})})});
  }

  std::string reducing() {
    const auto keep = [&] { return ints("keepdims", {set("keepdim") ? 1 : 0}); };
    if (const auto reduce = renamed(op_, kReducing)) {
      return op(*reduce, {typed(in(0)), arg("dim")}, {keep()});
    }
    if (named("dim") == nullptr) return "";
    if (is("argmax argmin")) {
      return op(is("argmax") ? "ArgMax" : "ArgMin", {in(0)}, {axis(), keep()});
    }
    if (is("softmax log_softmax")) {
      return op(is("softmax") ? "Softmax" : "LogSoftmax", {in(0)}, {axis()});
    }
    return is("cumsum") ? op("CumSum", {in(0), arg("dim")}) : "";
  }

  std::string layers() {
    if (is("linear")) {
      const std::string product = op("MatMul", {in(0), op("Transpose", {in(1)})});
      return named("bias") != nullptr ? op("Add", {product, arg("bias")}) : product;
    }
    if (is("addmm")) return op("Gemm", {in(1), in(2), in(0)});
    if (is("layer_norm rms_norm")) {
      return op("LayerNormalization", {in(0), arg("weight"), arg("bias")},
                {ints("axis", {-std::ssize(items(1))})});
    }
    if (is("group_norm")) return op("GroupNormalization", {in(0), arg("weight"), arg("bias")});
    if (is("batch_norm instance_norm prelu")) {
      return op(is("instance_norm") ? "InstanceNormalization" : "BatchNormalization",
                {in(0), arg("weight"), arg("bias"), arg("running_mean"), arg("running_var")},
                {ints("training_mode", numbers("training"))});
    }
    if (is("scaled_dot_product_attention")) {
      return op("Attention", {in(0), in(1), in(2), arg("attn_mask")},
                {ints("is_causal", numbers("is_causal"))});
    }
    const auto& equation = at(0).constant;
    if (!is("einsum") || !equation || !equation->isString()) return "";
    return op("Einsum", items(1), {{"equation", {}, {equation->toStringRef()}}});
  }

  std::string windows() {
    if (is("adaptive_avg_pool1d adaptive_avg_pool2d upsample_nearest2d upsample_bilinear2d")) {
      if (named("output_size") != nullptr) return op("weir.Resample", {in(0), arg("output_size")});
      return op("weir.Resample",
                {in(0), op("weir.Elementwise",
                           {op("Shape", {in(0)}, {ints("start", {2})}), arg("scale_factors")})});
    }
    if (is("conv_transpose1d conv_transpose2d") ||
        (is("_convolution convolution") && set("transposed"))) {
      return op("ConvTranspose", {in(0), in(1), arg("bias")});
    }
    const auto window = renamed(
        op_,
        "_convolution:Conv convolution:Conv conv1d:Conv conv2d:Conv conv3d:Conv max_pool1d:MaxPool "
        "max_pool2d:MaxPool avg_pool1d:AveragePool avg_pool2d:AveragePool");
    if (!window) return "";
    const Integers before = numbers("padding");
    Integers pads = before;
    pads.insert(pads.end(), before.begin(), before.end());
    const Integers strides = numbers("stride").empty() ? numbers("kernel_size") : numbers("stride");
    return op(
        *window, {in(0), arg("weight"), arg("bias")},
        {ints("kernel_shape", numbers("kernel_size")), ints("strides", strides), ints("pads", pads),
         ints("dilations", numbers("dilation")), ints("ceil_mode", numbers("ceil_mode"))});
  }

  std::string op_;
  const c10::FunctionSchema* schema_;
  const std::vector<Held::Ref>* operands_;
  backend::Translation* out_;
  std::vector<bool> read_;  // By operand.
};

}  // namespace

std::string name_of(Held& held, backend::Translation& out) {
  if (held.items && !held.items->empty()) {
    Names parts;
    for (const Held::Ref& item : *held.items) {
      parts.push_back(
          out.op(item->tensor ? "aten.list" : "Unsqueeze", {name_of(*item, out), out.list({0})}));
    }
    return out.op("Concat", parts, {ints("axis", {0})});
  }
  if (held.items) return out.list({});
  if (!held.name.empty() || !held.constant) return held.name;
  const c10::IValue& value = *held.constant;
  if (value.isInt()) held.name = out.integer(value.toInt());
  if (value.isBool()) held.name = out.constant(WEIR_BOOL, {}, {{value.toBool() ? 1 : 0}});
  if (value.isDouble()) held.name = out.real(value.toDouble());
  if (value.isTensor() && value.toTensor().defined()) {
    const at::Tensor& tensor = value.toTensor();
    held.name =
        out.constant(to_dtype(tensor.scalar_type()), tensor.sizes().vec(), numbers_in(tensor));
  }
  return held.name;
}

std::string translate_aten(const std::string& op, const jit::Node& node,
                           const std::vector<Held::Ref>& operands, backend::Translation& out) {
  return Aten(op, node, operands, out).translate();
}

}  // namespace weir::libtorch
