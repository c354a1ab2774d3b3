// Operators whose result at an index depends on their operands at that index alone.

#include <algorithm>
#include <array>
#include <cmath>

#include "weir/batching/check/rules.h"

namespace weir::trace {
namespace {

using Known = std::optional<double>;
using Operands = std::vector<const Traced*>;

constexpr std::string_view kComparisons = "Equal Greater GreaterOrEqual Less LessOrEqual";
constexpr std::string_view kLogical = "And IsInf IsNaN Not Or Xor";

Known fold_one(const std::string& op, double x) {
  if (op == "Neg") return -x;
  if (op == "Abs") return std::abs(x);
  if (op == "Relu") return std::max(x, 0.0);
  if (op == "Exp") return std::exp(x);
  if (op == "Log") return std::log(x);
  if (op == "Sqrt") return std::sqrt(x);
  if (op == "Sigmoid") return 1 / (1 + std::exp(-x));
  if (op == "Not") return x == 0;
  if (op == "IsNaN") return std::isnan(x);
  const bool keeps_zero = among(op, "Ceil Elu Erf Floor Gelu LeakyRelu Round Sign Sin Tanh");
  return x == 0 && keeps_zero ? Known(0) : std::nullopt;
}

Known fold_two(const std::string& op, double a, double b) {
  if (op == "Add" || op == "Sum") return a + b;
  if (op == "Sub") return a - b;
  if (op == "Mul") return a * b;
  // A fraction may be a quotient of integers, and rounded.
  if (op == "Div" && (a <= kMaskedOut || b == 0 || a / b == std::trunc(a / b))) return a / b;
  if (op == "Pow") return std::pow(a, b);
  if (op == "Max") return std::max(a, b);
  if (op == "Min") return std::min(a, b);
  if (op == "And") return a != 0 && b != 0;
  if (op == "Or") return a != 0 || b != 0;
  if (op == "Equal") return a == b;
  if (op == "Less") return a < b;
  if (op == "LessOrEqual") return a <= b;
  if (op == "Greater") return a > b;
  if (op == "GreaterOrEqual") return a >= b;
  return std::nullopt;
}

// The result for these operands, where those that are known settle it.
Known fold(const std::string& op, const std::vector<Known>& x) {
  if (op == "Where") {
    if (x.at(0)) return x.at(x[0] != 0.0 ? 1 : 2);
    return x.at(1) == x.at(2) ? x[1] : std::nullopt;
  }
  const Known a = x.at(0);
  const Known b = x.back();
  if (x.size() == 1 && a) return fold_one(op, *a);
  return x.size() == 2 && a && b ? fold_two(op, *a, *b) : std::nullopt;
}

// The same for padding, where a mask overrides the other operand. Trials show if that is not
// finite.
Known fold_padding(const std::string& op, const std::vector<Known>& x) {
  if (const Known result = fold(op, x); result || x.size() != 2) return result;
  const auto masks = [](Known value) { return value && *value <= kMaskedOut; };
  if (among(op, "Mul And") && (x[0] == 0.0 || x[1] == 0.0)) return 0;
  if (op == "Div" && x[0] == 0.0) return 0;
  if (op == "Or" && (x[0] == 1.0 || x[1] == 1.0)) return 1;
  if (among(op, "Add Sum Min") && (masks(x[0]) || masks(x[1]))) return -kInfinity;
  if (op == "Add" && (x[0] >= -kMaskedOut || x[1] >= -kMaskedOut)) return kInfinity;
  if (op == "Sub" && (masks(x[0]) || x[1] >= -kMaskedOut)) return -kInfinity;
  return std::nullopt;
}

// The axis of `operand` that broadcasting lines up with `axis` of a result of `rank` axes.
Dim aligned(const Traced& operand, std::size_t rank, std::size_t axis) {
  const std::size_t skipped = rank - operand.rank();
  return axis < skipped ? Dim{1} : operand.shape()[axis - skipped];
}

// A mask made by comparing the positions along `axis` with the samples' lengths.
Known compare_with_length(const std::string& op, const Operands& x, std::size_t rank,
                          std::size_t axis) {
  for (std::size_t side = 0; side < 2 && x.size() == 2; ++side) {
    const Traced& positions = *x[side];
    const Dim along = aligned(positions, rank, axis);
    const auto rising = [](const Dim& dim) { return dim.step != 0; };
    if (x[1 - side]->role != Role::length || positions.origin != Size(0) || !along.whole() ||
        along.step != 1 || std::ranges::count_if(positions.shape(), rising) != 1) {
      continue;
    }
    if (op == (side == 0 ? "Less" : "Greater")) return 0;
    if (op == (side == 0 ? "GreaterOrEqual" : "LessOrEqual")) return 1;
  }
  return std::nullopt;
}

std::optional<Size> compare_sizes(const std::string& op, const Size& a, const Size& b) {
  if (op == "Greater") return compare_sizes("Less", b, a);
  if (op == "GreaterOrEqual") return compare_sizes("LessOrEqual", b, a);
  if (op == "Equal" && a == b) return 1;
  if (op == "Equal" && (a.at_least(b + 1) || b.at_least(a + 1))) return 0;
  const Size bound = op == "Less" ? a + 1 : a;
  if (op != "Equal" && b.at_least(bound)) return 1;
  if (op != "Equal" && bound.at_least(b + 1)) return 0;
  return Size::result_of(op, {a, b});
}

std::optional<Size> fold_sizes(const std::string& op, const Sizes& x, bool floating) {
  const Size& a = x.at(0);
  const Size& b = x.back();
  if (op == "Where" && a.number()) return x.at(a != 0 ? 1 : 2);
  if (op == "Neg") return a * -1;
  if (op == "Not") return compare_sizes("Equal", a, 0);
  if (among(op, "Abs Ceil Floor Relu") && a.at_least(0)) return a;
  if (x.size() != 2) return std::nullopt;
  if (op == "Add") return a + b;
  if (op == "Sub") return a - b;
  if (op == "Mul" || op == "And") return a * b;
  if (op == "Or") return a + b - (a * b);
  if (among(op, kComparisons)) return compare_sizes(op, a, b);
  if (among(op, "Max Min") && (a.at_least(b) || b.at_least(a))) {
    return a.at_least(b) == (op == "Max") ? a : b;
  }
  if (op == "Div" && a.over(b)) return a.over(b);
  if (floating || !a.at_least(0) || !b.at_least(0)) return std::nullopt;
  if (op == "Div") return quotient(a, b);
  if (op == "Mod") return a - (quotient(a, b) * b);
  return among(op, "Max Min") ? std::optional(Size::result_of(op, {a, b})) : std::nullopt;
}

std::optional<Sizes> fold_content(const std::string& op, const Operands& x, const Traced& result) {
  std::vector<Sizes> spread;
  for (const Traced* operand : x) {
    auto view = view_of(*operand, result.shape(), strides_of(operand->shape(), result.rank()));
    if (!view) return std::nullopt;
    spread.push_back(*std::move(view));
  }
  Sizes content;
  for (std::size_t i = 0; i < spread.at(0).size(); ++i) {
    Sizes elements;
    for (const Sizes& operand : spread) elements.push_back(operand[i]);
    const auto element = fold_sizes(op, elements, result.floating);
    if (!element) return std::nullopt;
    content.push_back(*element);
  }
  return content;
}

// Sums of ramps, and multiples of one, are ramps.
void fold_ramps(const std::string& op, const Operands& x, Traced& result, Dims& dims) {
  if (x.size() != 2 || !among(op, "Add Sub Mul") || (!x[0]->origin && !x[1]->origin)) return;
  const auto start = [](const Traced& operand) {
    return operand.content && operand.content->size() == 1 ? operand.content->front()
                                                           : operand.origin;
  };
  const auto a = start(*x[0]);
  const auto b = start(*x[1]);
  if (!a || !b || (op == "Mul" && x[0]->origin && x[1]->origin)) return;
  result.origin = fold_sizes(op, {*a, *b}, false);
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    const Size left = aligned(*x[0], dims.size(), axis).step;
    const Size right = aligned(*x[1], dims.size(), axis).step;
    dims[axis].step =
        op == "Mul" ? (left * *b) + (right * *a) : left + (right * (op == "Add" ? 1 : -1));
  }
}

double lower_bound(const std::string& op, const Operands& x) {
  const double a = x.at(0)->least;
  const double b = x.back()->least;
  if (among(op, "Abs Exp Relu Sigmoid Softplus")) return 0;
  if (op == "Add") return a + b;
  if (op == "Mul" && a >= 0 && b >= 0) return a * b;
  return op == "Log" && a > 0 ? std::log(a) : -kInfinity;
}

// The last real position is one less than the length, and may be clamped.
Role role_of(const std::string& op, const Operands& x) {
  if (x.size() != 2) return Role::none;
  const Known other = x[1]->uniform;
  const bool less_one = (op == "Sub" && other == 1.0) || (op == "Add" && other == -1.0);
  if (x[0]->role == Role::length && less_one) return Role::position;
  const bool clamped = x[0]->role == Role::position && among(op, "Clip Max") && other == 0.0;
  return clamped ? Role::position : Role::none;
}

bool extreme(Known filler) { return filler && std::abs(*filler) >= -kMaskedOut; }

// What the padding along `axis` of the result holds. An extreme value says that the padding is far
// from the real values, so it must come from a mask: adding a constant would move both.
Known filler_of(Pass& pass, const std::string& op, const Operands& x, std::size_t rank,
                std::size_t axis) {
  if (const Known compared = compare_with_length(op, x, rank, axis)) return compared;
  std::vector<Known> fillers;
  bool masks = false;
  for (const Traced* operand : x) {
    const Dim own = aligned(*operand, rank, axis);
    fillers.push_back(own.lane ? own.filler : operand->uniform);
    masks = masks || (own.lane && !own.even && own.filler &&
                      (operand->switching || operand->boolean || extreme(own.filler)));
  }
  const Known filler = fold_padding(op, fillers);
  // A mask that is added counts as infinite from here on, so its real depth is noted.
  for (const Known each : fillers) {
    if (masks && std::isinf(filler.value_or(0)) && extreme(each)) {
      pass.mask_depth = std::min(pass.mask_depth, std::abs(each.value_or(kInfinity)));
    }
  }
  return masks || !extreme(filler) ? filler : std::nullopt;
}

// Other runtimes use their bitwise operators on booleans too.
std::string logical_form(const std::string& op, const Operands& x) {
  if (!std::ranges::all_of(x, &Traced::boolean)) return op;
  if (op == "Invert") return "Not";
  return among(op, "BitwiseAnd BitwiseOr") ? op.substr(std::string_view("Bitwise").size()) : op;
}

void elementwise(Step& step) {
  Operands x;
  Dims dims;
  std::vector<Known> uniforms;
  for (std::size_t i = 0; i < step.node.inputs.size(); ++i) {
    if (!step.has(i)) continue;
    x.push_back(&step.data(i));
    dims = broadcast(dims, x.back()->shape());
    uniforms.push_back(x.back()->uniform);
  }
  const std::string op = logical_form(step.node.op_type, x);
  // Before opset 7, this moved the second operand to other axes.
  require(!step.node.attributes.contains("axis"));
  for (std::size_t axis = 0; axis < dims.size() && step.pass.padding; ++axis) {
    if (dims[axis].lane) dims[axis].filler = filler_of(step.pass, op, x, dims.size(), axis);
  }
  Traced result{.uniform = fold(op, uniforms), .least = lower_bound(op, x), .role = role_of(op, x)};
  result.switching = std::ranges::all_of(x, [](const Traced* operand) {
    return operand->switching || operand->boolean || operand->uniform;
  });
  result.floating = std::ranges::any_of(x, &Traced::floating);
  result.boolean =
      among(op, kComparisons) || among(op, kLogical) || (op == "Where" && x.back()->boolean);
  if (result.boolean) result.least = 0;
  fold_ramps(op, x, result, dims);
  result.dims = std::move(dims);
  result.content = fold_content(op, x, result);
  step.give(std::move(result));
}

// For operators that are elementwise in their first operand, and take constants for the others.
void of_first(Step& step) { step.give(bare(step.data(0).shape())); }

void copy(Step& step) { step.give(step.data(0)); }

// The numbers are ONNX's, for its types.
void convert(Step& step, std::int64_t type) {
  const bool boolean = type == 9;
  const bool floating = type == 1 || type == 10 || type == 11 || type == 16;
  Traced value = step.data(0);
  const bool exact = floating || type == 6 || type == 7 || value.boolean;
  const auto converted = [&](Known x) -> Known {
    if (!x || floating || x == 0.0 || x == 1.0) return x;
    if (boolean) return 1;
    return exact && std::abs(*x) < 1e9 ? Known(std::trunc(*x)) : std::nullopt;
  };
  if (type == 0 || type == 8 || type > 16) return of_first(step);
  if (!exact) {
    value = {.dims = value.dims,
             .uniform = value.uniform,
             .least = boolean ? 0 : -kInfinity,
             .role = value.role == Role::mask ? Role::mask : Role::none,
             .switching = value.switching};
  }
  value.switching = value.switching || value.boolean;
  if (!floating) value.reals.clear();
  value.uniform = converted(value.uniform);
  value.least = floating ? value.least : std::trunc(value.least);
  if (value.dims) {
    for (Dim& dim : *value.dims) dim.filler = converted(dim.filler);
  }
  value.floating = floating;
  value.boolean = boolean;
  step.give(std::move(value));
}

void cast(Step& step) {
  const Traced& from = step.data(0);
  const std::int64_t type = step.node.attribute("to", 8);
  if (type != 9 || !from.content) return convert(step, type);
  Traced truth{.dims = bare(from.shape()), .content = Sizes(), .boolean = true};
  for (const Size& each : *from.content) {
    truth.content->push_back(1 - compare_sizes("Equal", each, 0).value_or(0));
  }
  step.give(std::move(truth));
}

void cast_like(Step& step) {
  const bool boolean = step.look(1).boolean;
  const auto dtype = step.pass.graph->input_facts(step.node, 1).dtype;
  if (boolean || dtype == DType::boolean) return convert(step, 9);
  if (dtype == DType::int64 || dtype == DType::int32) return convert(step, 7);
  convert(step, dtype && is_floating(*dtype) ? 1 : 8);
}

void clip(Step& step) {
  elementwise(step);
  const Traced& x = step.data(0);
  const auto bound = [&](std::size_t input, double otherwise) {
    return step.has(input) ? step.data(input).uniform : otherwise;
  };
  const Known low = bound(1, -kInfinity);
  const Known high = bound(2, kInfinity);
  if (!low || !high || !step.node.reals.empty()) return;
  Traced result{.dims = x.shape(), .least = std::min(std::max(x.least, *low), *high)};
  if (x.role == Role::position && *low <= 0 && *high >= 0) result.role = x.role;
  for (Dim& dim : *result.dims) {
    if (dim.filler) dim.filler = std::min(std::max(*dim.filler, *low), *high);
    // A bound this far out may hold the real values too.
    if (*high <= kMaskedOut || *low >= -kMaskedOut) dim.filler.reset();
  }
  step.give(std::move(result));
}

// One that is training never reaches its rule.
void dropout(Step& step) {
  copy(step);
  step.give(bare(step.data(0).shape()), 1);
}

// One scale serves the whole tensor, or each index along one axis.
void quantize(Step& step) {
  const Traced& scale = step.data(1);
  require(scale.steady() && scale.rank() < 2);
  if (product(scale.shape()) != 1) require(!step.data(0).shape()[step.axis(1)].lane, kWorksAcross);
  of_first(step);
}

void quantize_dynamically(Step&) { throw Refusal{"takes one quantization scale across"}; }

void quantized_pair(Step& step) {
  step.give(broadcast(step.data(0).shape(), step.data(3).shape()));
}

void normalize_batch(Step& step) {
  const Dims& dims = step.data(0).shape();
  require(step.node.attribute("training_mode", 0) == 0 && step.node.outputs.size() == 1 &&
              step.node.attribute("spatial", 1) == 1 && (dims.size() < 2 || !dims[1].lane),
          kWorksAcross);
  of_first(step);
}

// Stop words are dropped from the list, which moves those after them.
void normalize_strings(Step& step) {
  require(!step.node.texts.contains("stopwords"), kWorksAcross);
  of_first(step);
}

}  // namespace

std::span<const RuleFor> elementwise_rules() {
  static constexpr auto kRules = std::to_array<RuleFor>({
      {"Abs Acos Acosh Add Asin Asinh Atan Atanh BitShift BitwiseAnd BitwiseNot BitwiseOr "
       "BitwiseXor Ceil Celu Cos Cosh Div Elu Erf Exp Floor Gelu HardSigmoid HardSwish LeakyRelu "
       "Log Max Mean Min Mish Mod Mul Neg PRelu Pow Reciprocal RegexFullMatch Relu Round Selu "
       "Shrink Sigmoid Sign Sin Sinh Softplus Softsign Sqrt StringConcat Sub Sum Swish Tan Tanh "
       "ThresholdedRelu Where",
       elementwise},
      {kComparisons, elementwise},
      {kLogical, elementwise},
      {"BiasGelu FastGelu Gelu QuickGelu", elementwise, kMicrosoft},
      {"Binarizer CategoryMapper LabelEncoder", of_first, kClassical},
      {"QLinearLeakyRelu QLinearSigmoid", of_first, kMicrosoft},
      {"QLinearAdd QLinearMul", quantized_pair, kMicrosoft},
      {"Elementwise Invert", elementwise, kWeir},
      {"BitCast", of_first},
      {"Identity", copy},
      {"ZipMap", copy, kClassical},
      {"Cast", cast},
      {"CastLike", cast_like},
      {"Clip", clip},
      {"Dropout", dropout},
      {"DequantizeLinear QuantizeLinear", quantize},
      {"DequantizeLinear QuantizeLinear", quantize, kMicrosoft},
      {"DynamicQuantizeLinear", quantize_dynamically},
      {"DynamicQuantizeLSTM DynamicQuantizeMatMul", quantize_dynamically, kMicrosoft},
      {"BatchNormalization", normalize_batch},
      {"StringNormalizer", normalize_strings},
  });
  return kRules;
}

}  // namespace weir::trace
