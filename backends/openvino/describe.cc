#include "describe.h"

#include <algorithm>
#include <map>
#include <openvino/core/attribute_visitor.hpp>
#include <openvino/op/constant.hpp>
#include <openvino/op/util/op_types.hpp>

#include "../support/translation.h"
#include "types.h"

namespace weir::openvino {
namespace {

using backend::Integers;
using backend::ints;
using backend::Names;
using backend::renamed;
using backend::Untranslated;

constexpr std::string_view kElementwise =
    "Abs Acos Add Asin Atan Ceiling:Ceil Cos Cosh Divide:Div Elu Equal Erf Exp Floor Gelu Greater "
    "GreaterEqual:GreaterOrEqual HardSigmoid IsInf IsNaN Less LessEqual:LessOrEqual Log "
    "LogicalAnd:And LogicalNot:Not LogicalOr:Or LogicalXor:Xor Maximum:Max Minimum:Min Mish Mod "
    "Multiply:Mul Negative:Neg Power:Pow Relu Round Select:Where Selu Sigmoid Sign Sin Sinh "
    "SoftPlus:Softplus SoftSign:Softsign Sqrt Subtract:Sub Swish Tan Tanh HSigmoid:HardSigmoid "
    "HSwish:HardSwish FakeQuantize:weir.Elementwise FloorMod:weir.Elementwise "
    "SquaredDifference:weir.Elementwise";

// These take the same inputs as ONNX's, and need none of their attributes but `axis`.
constexpr std::string_view kAlike =
    "Concat ConvertLike:CastLike GatherElements Identity LogSoftmax Range ShapeOf:Shape Softmax "
    "Squeeze Tile Transpose Unsqueeze MVN:MeanVarianceNormalization "
    "NormalizeL2:MeanVarianceNormalization "
    "AdaptiveAvgPool:weir.Resample DepthToSpace SpaceToDepth GridSample GroupNormalization "
    "ConvolutionBackpropData:ConvTranspose GroupConvolutionBackpropData:ConvTranspose";

constexpr std::string_view kReductions =
    "ReduceL1 ReduceL2 ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum "
    "ReduceLogicalAnd:ReduceMin ReduceLogicalOr:ReduceMax";

class Attributes final : public ov::AttributeVisitor {
 public:
  using ov::AttributeVisitor::on_adapter;
  void on_adapter(const std::string&, ov::ValueAccessor<void>&) override {}
  void on_adapter(const std::string&, ov::ValueAccessor<std::shared_ptr<ov::Model>>&) override {
    has_body = true;
  }
  void on_adapter(const std::string& name, ov::ValueAccessor<std::string>& value) override {
    texts[name] = value.get();
  }
  void on_adapter(const std::string& name, ov::ValueAccessor<bool>& value) override {
    lists[name] = {value.get() ? 1 : 0};
  }
  void on_adapter(const std::string& name, ov::ValueAccessor<std::int64_t>& value) override {
    lists[name] = {value.get()};
  }
  void on_adapter(const std::string& name, ov::ValueAccessor<Integers>& value) override {
    lists[name] = value.get();
  }
  void on_adapter(const std::string& name, ov::ValueAccessor<double>& value) override {
    reals[name] = value.get();
  }

  [[nodiscard]] bool set(const std::string& name, std::size_t i = 0) const {
    return lists.contains(name) && i < lists.at(name).size() && lists.at(name)[i] != 0;
  }

  std::map<std::string, Integers> lists;
  std::map<std::string, double> reals;
  std::map<std::string, std::string> texts;
  bool has_body = false;
};

// One of OpenVINO's operators, being translated.
class Translator {
 public:
  Translator(backend::Translation& out, ov::Node& node, Names inputs, Names outputs)
      : out_(&out),
        node_(&node),
        type_(node.get_type_name()),
        in_(std::move(inputs)),
        outputs_(std::move(outputs)) {
    node.visit_attributes(given_);
  }

  void run() try {
    if (given_.texts["auto_broadcast"] == "pdpd" || given_.has_body) throw Untranslated();
    if (!simple() && !cutting() && !sliding()) throw Untranslated();
  } catch (const Untranslated&) {
    out_->node("openvino." + type_, in_, outputs_);
  }

 private:
  bool give(const std::string& op_type, const Names& inputs,
            std::vector<backend::Attribute> attributes = {}) {
    out_->node(op_type, inputs, outputs_, std::move(attributes));
    return true;
  }

  backend::Attribute copied(const std::string& as, const std::string& name) {
    return ints(as, given_.lists[name]);
  }

  [[nodiscard]] Integers constant(std::size_t input) const {
    const auto value =
        ov::as_type_ptr<ov::op::v0::Constant>(node_->get_input_node_shared_ptr(input));
    if (!value) throw Untranslated();
    return value->cast_vector<std::int64_t>();
  }

  [[nodiscard]] bool is_version(std::string_view opset) const {
    return node_->get_type_info().version_id == opset;
  }

  bool simple() {
    if (const auto op = renamed(type_, kElementwise)) return give(*op, in_);
    if (type_ == "MVN" && !is_version("opset6")) return false;
    if (given_.set("allow_axis_skip")) return false;  // A Squeeze whose rank shows only in a run.
    if (const auto op = renamed(type_, kAlike)) return give(*op, in_, {copied("axis", "axis")});
    if (const auto op = renamed(type_, kReductions)) {
      return give(*op, in_, {copied("keepdims", "keep_dims"), ints("noop_with_empty_axes", {1})});
    }
    if (type_ == "NotEqual") return give("Not", {out_->op("Equal", in_)});
    if (type_ == "Convert") {
      return give("Cast", in_, {ints("to", {to_dtype(node_->get_output_element_type(0))})});
    }
    if (type_ == "Clamp") {
      return give("Clip",
                  {in_[0], out_->real(given_.reals["min"]), out_->real(given_.reals["max"])});
    }
    if (type_ == "Reshape") {
      return give(type_, in_, {ints("allowzero", {given_.set("special_zero") ? 0 : 1})});
    }
    if (type_ == "Broadcast" && in_.size() == 2) return give("Expand", in_);
    if (type_ == "CumSum" && in_.size() == 2) {
      return give(type_, in_, {copied("reverse", "reverse")});
    }
    if (type_ == "MatMul") {
      return give("com.microsoft.FusedMatMul", in_,
                  {copied("transA", "transpose_a"), copied("transB", "transpose_b")});
    }
    if (type_ == "ScaledDotProductAttention" && in_.size() < 6) {
      in_.resize(4);
      return give("Attention", in_, {copied("is_causal", "causal")});
    }
    // A list of slopes goes by channel.
    const bool by_channel = type_ == "PRelu" && node_->get_input_partial_shape(1).rank() == 1;
    if (by_channel || (type_ == "BatchNormInference" && is_version("opset5"))) {
      return give("BatchNormalization", in_);
    }
    return type_ == "PRelu" && give(type_, in_);
  }

  bool cutting() {
    if (type_ == "Gather" && !given_.set("batch_dims")) {
      return give(type_, {in_[0], in_[1]}, {ints("axis", constant(2))});
    }
    if (type_ == "GatherND" && is_version("opset8")) {
      return give(type_, in_, {copied("batch_dims", "batch_dims")});
    }
    if (type_ == "Split") return give(type_, {in_[0]}, {ints("axis", constant(1))});
    if (type_ == "VariadicSplit") {
      return give("Split", {in_[0], in_[2]}, {ints("axis", constant(1))});
    }
    if (type_ == "TopK") return give(type_, in_, {copied("axis", "axis")});
    if (type_ == "Pad") {
      return give(type_, {in_[0], out_->op("Concat", {in_[1], in_[2]}, {ints("axis", {0})}),
                          in_.size() > 3 ? in_[3] : ""});
    }
    if (type_ == "StridedSlice") return strided_slice();
    if (type_ != "Slice") return false;
    in_.resize(5);
    return give(type_, {in_[0], in_[1], in_[2], in_[4], in_[3]});
  }

  // Entry by entry.
  bool strided_slice() {
    const ov::PartialShape& entries = node_->get_input_partial_shape(1);
    if (entries.is_dynamic()) return false;
    const Integers strides = in_.size() > 3 ? constant(3) : Integers(entries.get_shape().at(0), 1);
    std::string value = in_[0];
    std::int64_t axis = 0;
    for (std::size_t i = 0; i < strides.size(); ++i) {
      const auto entry = static_cast<std::int64_t>(i);
      if (given_.set("ellipsis_mask", i)) return false;
      if (given_.set("new_axis_mask", i)) {
        value = out_->op("Unsqueeze", {value, out_->list({axis++})});
      } else if (given_.set("shrink_axis_mask", i)) {
        value = out_->op("Gather", {value, out_->op("Gather", {in_[1], out_->integer(entry)})},
                         {ints("axis", {axis})});
      } else {
        const auto bound = [&](const std::string& mask, std::size_t input, std::int64_t open) {
          return given_.set(mask, i) ? out_->list({open})
                                     : out_->op("Gather", {in_[input], out_->list({entry})});
        };
        const bool forwards = strides[i] > 0;
        value = out_->op("Slice", {value, bound("begin_mask", 1, forwards ? 0 : -1),
                                   bound("end_mask", 2, forwards ? INT64_MAX : INT64_MIN),
                                   out_->list({axis++}), out_->list({strides[i]})});
      }
    }
    return give("Identity", {value});
  }

  bool sliding() {
    if (type_ == "Interpolate" && !is_version("opset1")) return interpolate();
    const auto op =
        renamed(type_, "Convolution:Conv GroupConvolution:Conv MaxPool AvgPool:AveragePool");
    if (!op) return false;
    if (type_ == "GroupConvolution") {
      in_[1] = out_->op(
          "Reshape", {in_[1], out_->op("weir.ResplicedShape", {in_[1]}, {ints("axes", {0, 1})})});
    }
    Integers pads = given_.lists["pads_begin"];
    pads.insert(pads.end(), given_.lists["pads_end"].begin(), given_.lists["pads_end"].end());
    const std::string& padding = given_.texts["auto_pad"];
    return give(*op, in_,
                {copied("strides", "strides"),
                 copied("dilations", "dilations"),
                 copied("kernel_shape", "kernel"),
                 ints("pads", padding == "valid" ? Integers() : pads),
                 ints("ceil_mode", {given_.texts["rounding_type"].starts_with("ceil") ? 1 : 0}),
                 {"auto_pad", {}, {padding.starts_with("same") ? "SAME_UPPER" : "NOTSET"}}});
  }

  bool interpolate() {
    const std::size_t axes = is_version("opset4") ? 3 : 2;
    const auto nonzero = [](std::int64_t pad) { return pad != 0; };
    if (std::ranges::any_of(given_.lists["pads_begin"], nonzero) ||
        std::ranges::any_of(given_.lists["pads_end"], nonzero)) {
      return false;
    }
    const bool sized = given_.texts["shape_calculation_mode"] == "sizes";
    return give(
        "Resize", sized ? Names{in_[0], "", "", in_[1]} : Names{in_[0], "", in_[axes - 1]},
        {ints("axes", in_.size() > axes ? constant(axes) : Integers()),
         {"mode", {}, {given_.texts["mode"]}},
         {"coordinate_transformation_mode", {}, {given_.texts["coordinate_transformation_mode"]}}});
  }

  backend::Translation* out_;
  ov::Node* node_;
  std::string type_;
  Names in_;
  Names outputs_;
  Attributes given_;
};

std::string describe_constant(backend::Translation& out, const ov::op::v0::Constant& constant) {
  const ov::Shape& shape = constant.get_shape();
  const WeirDType dtype = to_dtype(constant.get_element_type());
  backend::Numbers numbers;
  if (dtype != WEIR_DTYPE_UNKNOWN && ov::shape_size(shape) <= backend::kShortList) {
    if (constant.get_element_type().is_real()) {
      numbers.reals = constant.cast_vector<double>();
    } else {
      numbers.integers = constant.cast_vector<std::int64_t>();
    }
  }
  return out.constant(dtype, {shape.begin(), shape.end()}, numbers);
}

}  // namespace

void describe_graph(const Model& model, const WeirGraphSink& sink) {
  backend::Translation out(sink);
  std::map<ov::Output<ov::Node>, std::string> names;
  for (std::size_t i = 0; i < model.inputs.names.size(); ++i) {
    names[model.graph->input(i)] = out.op("Identity", {model.inputs.names[i]});
  }
  for (const std::shared_ptr<ov::Node>& node : model.graph->get_ordered_ops()) {
    if (ov::op::util::is_parameter(node) || ov::op::util::is_output(node)) continue;
    if (const auto constant = ov::as_type_ptr<ov::op::v0::Constant>(node)) {
      names[node->output(0)] = describe_constant(out, *constant);
      continue;
    }
    Names inputs;
    Names outputs;
    for (const ov::Output<ov::Node>& input : node->input_values()) {
      inputs.push_back(names.at(input));
    }
    for (const ov::Output<ov::Node>& output : node->outputs()) {
      outputs.push_back(names[output] = out.fresh());
      out.writer.value(spec_of(output, outputs.back()));
    }
    out.source = node->get_friendly_name();
    Translator(out, *node, std::move(inputs), std::move(outputs)).run();
  }
  for (std::size_t i = 0; i < model.outputs.names.size(); ++i) {
    out.node("Identity", {names.at(model.graph->get_results()[i]->input_value(0))},
             {model.outputs.names[i]});
  }
}

}  // namespace weir::openvino
