// Products of matrices, and attention.

#include <algorithm>
#include <array>
#include <map>
#include <ranges>

#include "weir/batching/check/rules.h"

namespace weir::trace {
namespace {

constexpr std::string_view kSumsOver = "sums products over";

// Sums over the axis in which `dims` meet. Padding adds nothing if it is 0 in one of them.
void contract(Step& step, const Dims& dims) {
  Dim met{1};
  for (const Dim& dim : dims) {
    require(step.pass.padding || !dim.lane, kSumsOver);
    met = meet(met, dim);
  }
  const auto zero = [](const Dim& dim) { return dim.lane && dim.filler == 0.0; };
  step.cross(met, std::ranges::any_of(dims, zero), kSumsOver);
}

Dims matrix_product(Step& step, Dims a, Dims b) {
  require(!a.empty() && !b.empty());
  Dims own;
  const auto take = [](Dims& dims) {
    Dim last = dims.back();
    dims.pop_back();
    return last;
  };
  const Dim inner = take(a);
  if (!a.empty()) own.push_back(take(a));
  if (b.size() > 1) own.push_back(take(b));
  contract(step, {inner, take(b)});
  Dims dims = broadcast(a, b);
  for (const Dim& dim : own) {
    dims.push_back(dim.bare());
    if (dim.filler == 0.0) dims.back().filler = 0;
  }
  return dims;
}

void multiply(Step& step) {
  step.give(matrix_product(step, step.data(0).shape(), step.data(1).shape()));
}

// A zero point gives 0 another meaning. One for each row would tell the rows apart.
void multiply_quantized(Step& step) {
  const bool scaled = step.node.op_type == "QLinearMatMul";
  for (const std::size_t input : scaled ? std::vector{1UZ, 2UZ, 6UZ, 7UZ} : std::vector{2UZ}) {
    require(!step.has(input) || product(step.data(input).shape()) == 1);
  }
  const Traced& right = step.data(scaled ? 3 : 1);
  step.give(matrix_product(step, bare(step.data(0).shape()), bare(right.shape())));
}

Dims turned(Step& step, std::size_t input, std::string_view key) {
  Dims dims = step.data(input).shape();
  if (step.node.attribute(key, 0) != 0) std::swap(dims.at(dims.size() - 2), dims.back());
  return dims;
}

void gemm(Step& step) {
  require(step.node.attribute("transBatchA", 0) + step.node.attribute("transBatchB", 0) == 0);
  Dims dims = matrix_product(step, turned(step, 0, "transA"), turned(step, 1, "transB"));
  if (step.node.texts.contains("activation")) dims = bare(dims);
  step.give(step.has(2) ? broadcast(dims, step.data(2).shape()) : dims);
}

// The last axis against weights, in whatever form.
void project(Step& step) {
  Dims dims = bare(step.data(0).shape());
  require(!dims.empty() && !dims.back().lane && step.node.attribute("transA", 0) == 0, kSumsOver);
  dims.back() = step.unrelated(dims.size() - 1);
  step.give(std::move(dims));
}

// The letters of one operand, with the axes under "..." as negative numbers, counted from the end.
std::vector<int> labels_of(std::string_view term, std::size_t unnamed) {
  std::vector<int> labels;
  for (std::size_t at = 0; at < term.size(); ++at) {
    if (term[at] != '.') {
      labels.push_back(static_cast<unsigned char>(term[at]));
      continue;
    }
    for (auto left = static_cast<int>(unnamed); left > 0; --left) labels.push_back(-left);
    at += 2;
  }
  return labels;
}

void einsum(Step& step) {
  std::string equation(step.node.text("equation", ""));
  std::erase(equation, ' ');
  const std::size_t arrow = equation.find("->");
  const std::string operands = equation.substr(0, arrow);
  std::map<int, Dims> axes;
  std::size_t unnamed = 0;
  for (std::size_t input = 0; const auto piece : std::views::split(operands, ',')) {
    const std::string_view term(piece);
    const Dims& dims = step.data(input++).shape();
    const std::size_t named = labels_of(term, 0).size();
    require(named <= dims.size());
    unnamed = std::max(unnamed, dims.size() - named);
    const std::vector<int> labels = labels_of(term, dims.size() - named);
    for (std::size_t i = 0; i < dims.size(); ++i) axes[labels.at(i)].push_back(dims[i]);
  }
  std::vector<int> kept;
  if (arrow != std::string::npos) {
    kept = labels_of(std::string_view(equation).substr(arrow + 2), unnamed);
  } else {
    for (const auto& [label, dims] : axes) {
      if (label < 0 || dims.size() == 1) kept.push_back(label);
    }
  }
  for (const auto& [label, dims] : axes) {
    if (!std::ranges::contains(kept, label)) contract(step, dims);
  }
  Dims result;
  for (const int label : kept) {
    result.push_back(std::ranges::fold_left(axes.at(label), Dim{1}, meet));
  }
  step.give(std::move(result));
}

bool masks_out(Step& step, const Traced& mask) {
  if (mask.rank() == 0) return false;
  const Dim& keys = mask.shape().back();
  return mask.boolean ? keys.lane && !keys.even && keys.filler == 0.0 : step.hidden(keys);
}

// [batch, heads, length, width], from that or from [batch, length, heads * width].
Dims with_heads(const Traced& operand) {
  Dims dims = bare(operand.shape());
  if (dims.size() == 3) dims.insert(dims.begin() + 1, Dim{1});
  require(dims.size() == 4 && !dims[1].lane && !dims[3].lane, kWorksAcross);
  return dims;
}

struct Masking {
  std::size_t bias;  // The input that is added to the scores.
  bool hidden;       // Whether another input masks the padded keys.
  bool causal;
};

void attend(Step& step, const std::array<std::size_t, 3>& inputs, Masking masking) {
  const Dims queries = with_heads(step.data(inputs[0]));
  const Dims keys = with_heads(step.data(inputs[1]));
  const Dims values = with_heads(step.data(inputs[2]));
  Dims scores = {
      meet(queries[0], meet(keys[0], values[0])), {1}, queries[2], meet(keys[2], values[2])};
  if (step.has(masking.bias)) {
    scores = broadcast(scores, step.data(masking.bias).shape());
    masking.hidden = masking.hidden || masks_out(step, step.data(masking.bias));
  }
  require(scores.size() == 4 && !scores[1].lane, kWorksAcross);
  require(step.pass.padding || !scores[2].lane, kWorksAcross);
  step.cross(scores[3],
             scores[3].whole() && (masking.hidden || (masking.causal && scores[2].whole())));
  Dims dims = {scores[0], queries[1], scores[2], values[3]};
  if (step.data(inputs[0]).rank() == 3) {
    dims.erase(dims.begin() + 1);
    dims.back() = step.unrelated(2);
  }
  step.give(std::move(dims));
}

void attention(Step& step) {
  require(!step.has(4) && !step.has(6));
  attend(step, {0, 1, 2}, {3, false, step.node.attribute("is_causal", 0) != 0});
}

// ONNX Runtime's fused forms take a mask of [batch, length], or the lengths.
void fused_attention(Step& step) {
  const bool projects = step.node.op_type == "Attention";
  const std::size_t mask = projects ? 3 : 4;
  require(!step.has(projects ? 4 : 6));
  bool hidden = false;
  if (step.has(mask)) {
    const Traced& given = step.data(mask);
    const Dims& dims = given.shape();
    require(dims.size() == 1 || dims.size() == 2);
    require(dims[0].lane == step.data(0).shape().at(0).lane, kWorksAcross);
    require(dims.size() == 1 || step.pass.padding || !dims[1].lane, kWorksAcross);
    hidden =
        dims.size() == 1 ? given.role == Role::length : dims[1].whole() && dims[1].filler == 0.0;
    require(dims.size() == 1 || !dims[1].lane || hidden, kWorksAcross);
  }
  attend(step, {0, projects ? 0UZ : 1UZ, projects ? 0UZ : 2UZ},
         {5, hidden, step.node.attribute("unidirectional", 0) != 0});
}

// The second output counts the ones in the mask.
void embed(Step& step) {
  Dims dims = bare(step.data(0).shape());
  for (const std::size_t input : {1UZ, 7UZ, 8UZ}) {
    if (step.has(input)) dims = broadcast(dims, step.data(input).shape());
  }
  require(dims.size() == 2 && (step.pass.padding || !dims[1].lane), kWorksAcross);
  if (step.has(7) && (!dims[1].lane || step.data(7).shape().at(1).filler == 0.0)) {
    step.give(
        {.dims = Dims{dims[0]},
         .role = dims[1].whole() && step.data(7).role == Role::mask ? Role::length : Role::none},
        1);
  }
  dims.push_back({step.data(2).shape().at(1).size});
  step.give(dims);
  step.give(dims, 2);
}

// With positions, the second and third inputs are tables. Without, they follow the samples.
void rotate(Step& step) {
  Dims dims = bare(step.data(0).shape());
  const Dims heads = with_heads(step.data(0));
  for (const std::size_t input : step.has(3) ? std::vector{3UZ} : std::vector{1UZ, 2UZ}) {
    const Dims& other = step.data(input).shape();
    require_clear(std::span(other).subspan(std::min(other.size(), 2UZ)));
    require(other.at(0).lane == heads[0].lane && other.at(1).lane == heads[2].lane, kWorksAcross);
  }
  step.give(std::move(dims));
}

}  // namespace

std::span<const RuleFor> product_rules() {
  static constexpr auto kRules = std::to_array<RuleFor>({
      {"MatMul", multiply},
      {"MatMulInteger QLinearMatMul", multiply_quantized},
      {"Gemm", gemm},
      {"FusedGemm FusedMatMul", gemm, kMicrosoft},
      {"MatMulBnb4 MatMulNBits QGemm", project, kMicrosoft},
      {"Einsum", einsum},
      {"Attention", attention},
      {"Attention MultiHeadAttention", fused_attention, kMicrosoft},
      {"EmbedLayerNormalization", embed, kMicrosoft},
      {"RotaryEmbedding", rotate},
  });
  return kRules;
}

}  // namespace weir::trace
