#include "graph.h"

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

template <typename... Sizes>
Shape shape_of(Sizes... sizes) {
  return {static_cast<std::int64_t>(sizes)...};
}

// Each method adds steps, and returns the names of their results.
class StepLister {
 public:
  explicit StepLister(const Architecture& model) : model_(model) {}

  std::vector<Step> list() && {
    std::string states = embeddings(model_.embeddings);
    for (const SublayerSpec& spec : model_.sublayers) states = sublayer(spec, states);
    states = norm(model_.final_norm, states);
    if (model_.head) head(*model_.head, states);
    steps_.back().output = model_.head ? "logits" : "last_hidden_state";
    return std::move(steps_);
  }

 private:
  std::string add(const std::string& name, std::string type, Names inputs, std::size_t width) {
    steps_.push_back(
        {name, std::move(type), std::move(inputs), {}, name + ".output", width, per_token_});
    return steps_.back().output;
  }

  void uses(const std::string& module, const char* weight, Shape shape) {
    steps_.back().weights.emplace_back(module + weight, std::move(shape));
  }

  std::string embeddings(const EmbeddingSpec& spec) {
    Names rows;
    const auto table = [&](const TableSpec& each, const char* ids) {
      rows.push_back(add(each.module, "Embedding", {ids}, model_.width));
      uses(each.module, ".weight", shape_of(each.rows, model_.width));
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
    std::string result = add(spec.module, "LayerNorm", {input}, model_.width);
    uses(spec.module, ".weight", shape_of(model_.width));
    if (spec.bias) uses(spec.module, ".bias", shape_of(model_.width));
    return result;
  }

  Names linear(const LinearSpec& spec, const std::string& input) {
    Names results;
    for (const std::string& module : spec.modules) {
      results.push_back(add(module, "Linear", {input}, spec.outputs));
      uses(module, ".weight", shape_of(spec.outputs, spec.inputs));
      if (spec.bias) uses(module, ".bias", shape_of(spec.outputs));
    }
    return results;
  }

  std::string activation(const ActivationSpec& spec, Names inputs, std::size_t width) {
    std::string result = add(spec.step(), spec.function, std::move(inputs), width);
    steps_.back().weights = Activation::weights(spec);
    return result;
  }

  std::string attention(const AttentionSpec& spec, Names inputs) {
    inputs.emplace_back("attention_mask");
    std::string result = add(spec.name, "Attention", std::move(inputs), model_.width);
    if (const auto& bias = model_.relative_bias) {
      uses(bias->module, ".weight", shape_of(bias->rows, spec.heads));
    }
    return result;
  }

  std::string sublayer(const SublayerSpec& spec, const std::string& states) {
    const std::string normalized = norm(spec.norm, states);
    const Names expanded = linear(spec.in, normalized);
    const auto* function = std::get_if<ActivationSpec>(&spec.mix);
    const std::string mixed = function != nullptr
                                  ? activation(*function, expanded, spec.out.inputs)
                                  : attention(std::get<AttentionSpec>(spec.mix), expanded);
    const std::string change = linear(spec.out, mixed).front();
    return add(spec.residual, "Add", {change, spec.norm_replaces ? normalized : states},
               model_.width);
  }

  void head(const HeadSpec& spec, std::string rows) {
    per_token_ = spec.pool == Pool::each_token;
    if (!per_token_) {
      rows =
          add(kPoolingStep, spec.pool == Pool::mean ? "Mean" : "FirstToken", {rows}, model_.width);
    }
    if (spec.hidden) {
      rows = activation(spec.hidden->activation, linear(spec.hidden->dense, rows), model_.width);
      if (spec.hidden->norm) rows = norm(*spec.hidden->norm, rows);
    }
    linear(spec.classifier, rows);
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
  return per_token ? spec_of(output, WEIR_FP32, shape_of(WEIR_UNKNOWN, WEIR_UNKNOWN, width),
                             {"batch_size", "sequence_length"})
                   : spec_of(output, WEIR_FP32, shape_of(WEIR_UNKNOWN, width), {"batch_size"});
}

std::vector<backend::Spec> input_specs(const Architecture& architecture) {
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
