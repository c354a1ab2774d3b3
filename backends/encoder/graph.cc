#include "graph.h"

#include <array>

#include "layers/activation.h"
#include "layers/pass.h"

namespace weir::encoder {
namespace {

using Names = std::vector<std::string>;

backend::Spec spec_of(std::string name, WeirDType dtype, Shape shape, Names axes = {}) {
  backend::Spec spec;
  spec.name = std::move(name);
  spec.dtype = dtype;
  spec.ranked = true;
  spec.shape.assign(shape.begin(), shape.end());
  spec.axis_names = std::move(axes);
  return spec;
}

// Each method adds steps, and returns the names of their results.
class StepLister {
 public:
  explicit StepLister(const Architecture& model) : model_(model) {}

  std::vector<Step> list() && {
    std::string states =
        std::visit([this](const auto& spec) { return embeddings(spec); }, model_.embeddings);
    for (const SublayerSpec& spec : model_.sublayers) states = sublayer(spec, states);
    states = norm(model_.final_norm, states);
    if (model_.head) head(*model_.head, states);
    steps_.back().output = model_.head ? model_.head->output : "last_hidden_state";
    return std::move(steps_);
  }

 private:
  std::string add(const std::string& name, std::string type, Names inputs, std::size_t width) {
    steps_.push_back(
        {name, std::move(type), std::move(inputs), {}, name + ".output", width, per_token_});
    if (model_.patches() != nullptr) steps_.back().length = model_.max_length;
    return steps_.back().output;
  }

  // These say that the latest step has those weights.
  void uses(const WeightSpec& weight) {
    steps_.back().weights.emplace_back(weight.name, weight.shape);
  }
  void uses(const TableSpec& table, std::size_t width) {
    uses({table.module + ".weight", shape_of(table.rows, width)});
  }
  void uses(const NormSpec& spec, std::size_t width) {
    uses({spec.weight(), shape_of(width)});
    if (spec.bias) uses({spec.module + ".bias", shape_of(width)});
  }
  void uses(const LinearSpec& spec, std::size_t module) {
    uses(spec.weight_of(module));
    if (spec.bias) uses({spec.bias_of(module), shape_of(spec.outputs_of(module))});
  }

  std::string embeddings(const PatchesSpec& spec) {
    const std::string result = add(spec.module, "PatchEmbedding", {"pixel_values"}, model_.width);
    uses(spec.projection, 0);
    uses(spec.class_token);
    uses(spec.positions);
    return spec.norm ? norm(*spec.norm, result) : result;
  }

  std::string embeddings(const WordsSpec& spec) {
    Names rows;
    const auto table = [&](const TableSpec& each, const char* ids) {
      rows.push_back(add(each.module, "Embedding", {ids}, model_.width));
      uses(each, model_.width);
    };
    table(spec.words, "input_ids");
    if (spec.token_types) {
      table(*spec.token_types, model_.takes_token_types ? "token_type_ids" : "input_ids");
    }
    if (spec.positions) {
      table(*spec.positions, "input_ids");
      steps_.back().shared = !spec.padding_id;
    }
    return spec.sum.empty() ? rows.front() : add(spec.sum, "Add", rows, model_.width);
  }

  std::string norm(const NormSpec& spec, const std::string& input) {
    constexpr std::array kTypes = {"LayerNorm", "RMSNorm", "RMSNorm", "LayerScale"};
    std::string result =
        add(spec.module, kTypes.at(std::to_underlying(spec.kind)), {input}, model_.width);
    uses(spec, model_.width);
    return result;
  }

  Names linear(const LinearSpec& spec, const std::string& input) {
    Names results;
    for (std::size_t i = 0; i < spec.modules.size(); ++i) {
      results.push_back(add(spec.modules[i], "Linear", {input}, spec.outputs_of(i)));
      uses(spec, i);
    }
    return results;
  }

  std::string activation(const ActivationSpec& spec, Names inputs, std::size_t width) {
    std::string result = add(spec.step(), spec.function, std::move(inputs), width);
    steps_.back().weights = Activation::weights(spec);
    return result;
  }

  std::string attention(const AttentionSpec& spec, Names inputs) {
    if (model_.patches() == nullptr) inputs.emplace_back("attention_mask");
    std::string result = add(spec.name, "Attention", std::move(inputs), spec.heads * spec.depth);
    if (model_.relative_bias) uses(*model_.relative_bias, spec.heads);
    if (spec.query_norm) uses(*spec.query_norm, spec.depth);
    if (spec.key_norm) uses(*spec.key_norm, spec.depth);
    if (const auto& distances = spec.distances) {
      uses(distances->table, model_.width);
      if (distances->norm) uses(*distances->norm, model_.width);
      if (distances->keys) uses(*distances->keys, 0);
      if (distances->queries) uses(*distances->queries, 0);
    }
    return result;
  }

  std::string convolution(const ConvolutionSpec& spec, const std::string& states) {
    const Names inputs = {norm(spec.norm, states), "input_ids"};
    std::string result = add(spec.activation.module, "Convolution", inputs, model_.width);
    uses(spec.taps, 0);
    return result;
  }

  std::string sublayer(const SublayerSpec& spec, std::string states) {
    if (spec.before) states = convolution(*spec.before, states);
    const std::string normalized = norm(spec.norm, states);
    const Names expanded = linear(spec.in, normalized);
    const auto* function = std::get_if<ActivationSpec>(&spec.mix);
    const std::string mixed = function != nullptr
                                  ? activation(*function, expanded, spec.out.inputs)
                                  : attention(std::get<AttentionSpec>(spec.mix), expanded);
    std::string change = linear(spec.out, mixed).front();
    if (spec.out_norm) change = norm(*spec.out_norm, change);
    return add(spec.residual, "Add", {change, spec.norm_replaces ? normalized : states},
               model_.width);
  }

  void head(const HeadSpec& spec, std::string rows) {
    per_token_ = spec.pool == Pool::each_token;
    if (!per_token_) {
      const char* const one = model_.pick.rule == Pick::Rule::first ? "FirstToken" : "LastToken";
      rows = add(kPoolingStep, spec.pool == Pool::picked ? one : "Mean", {rows},
                 spec.classifier.inputs);
    }
    if (spec.hidden) {
      rows = activation(spec.hidden->activation, linear(spec.hidden->dense, rows), model_.width);
      if (spec.hidden->norm) rows = norm(*spec.hidden->norm, rows);
    }
    const Names logits = linear(spec.classifier, rows);
    per_token_ = false;
    if (spec.highest) add(kPoolingStep, "Max", logits, spec.classifier.outputs);
  }

  const Architecture& model_;
  std::vector<Step> steps_;
  bool per_token_ = true;
};

}  // namespace

backend::Spec Step::output_spec() const {
  if (shared) {
    return spec_of(output, WEIR_FP32, shape_of(1, WEIR_UNKNOWN, width), {"", "sequence_length"});
  }
  if (per_token && length) {
    return spec_of(output, WEIR_FP32, shape_of(WEIR_UNKNOWN, *length, width), {"batch_size"});
  }
  return per_token ? spec_of(output, WEIR_FP32, shape_of(WEIR_UNKNOWN, WEIR_UNKNOWN, width),
                             {"batch_size", "sequence_length"})
                   : spec_of(output, WEIR_FP32, shape_of(WEIR_UNKNOWN, width), {"batch_size"});
}

std::vector<backend::Spec> input_specs(const Architecture& architecture) {
  if (const PatchesSpec* image = architecture.patches()) {
    return {spec_of("pixel_values", WEIR_FP32,
                    shape_of(WEIR_UNKNOWN, kColours, image->height, image->width), {"batch_size"})};
  }
  std::vector<backend::Spec> specs;
  for (const char* name : {"input_ids", "attention_mask", "token_type_ids"}) {
    specs.push_back(spec_of(name, WEIR_INT64, shape_of(WEIR_UNKNOWN, WEIR_UNKNOWN),
                            {"batch_size", "sequence_length"}));
  }
  if (!architecture.takes_token_types) specs.pop_back();
  return specs;
}

std::vector<Step> steps_of(const Architecture& architecture) {
  return StepLister(architecture).list();
}

void describe(const Architecture& architecture, const WeirGraphSink& sink) {
  for (backend::Spec& input : input_specs(architecture)) sink.value(sink.context, input.view());
  for (const Step& step : steps_of(architecture)) {
    std::vector<const char*> inputs;
    inputs.reserve(step.inputs.size() + step.weights.size());
    for (const std::string& input : step.inputs) inputs.push_back(input.c_str());
    for (const auto& [name, shape] : step.weights) {
      sink.constant(sink.context, spec_of(name, WEIR_FP32, shape).view(), nullptr);
      inputs.push_back(name.c_str());
    }
    sink.value(sink.context, step.output_spec().view());
    const char* const output = step.output.c_str();
    const WeirNode node{.struct_size = sizeof node,
                        .name = step.name.c_str(),
                        .op_type = step.type.c_str(),
                        .opset = WEIR_UNKNOWN,
                        .parent = WEIR_UNKNOWN,
                        .input_count = inputs.size(),
                        .inputs = inputs.data(),
                        .output_count = 1,
                        .outputs = &output};
    sink.node(sink.context, &node);
  }
}

}  // namespace weir::encoder
