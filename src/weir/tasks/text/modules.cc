#include "weir/tasks/text/modules.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>

#include "weir/base/file.h"
#include "weir/base/text.h"
#include "weir/tasks/text/config_file.h"
#include "weir/tasks/text/rows.h"
#include "weir/tasks/text/vectors.h"
#include "weir/tensor/files/tensor_file.h"

namespace weir {
namespace {

using Activation = float (*)(float);

float softplus(float x) { return x > 20 ? x : std::log1p(std::exp(x)); }

// PyTorch's, with the default arguments that sentence-transformers loads them with.
constexpr auto kActivations = std::to_array<std::pair<std::string_view, Activation>>({
    {"Identity", [](float x) { return x; }},
    {"Tanh", [](float x) { return std::tanh(x); }},
    {"Sigmoid", [](float x) { return 1 / (1 + std::exp(-x)); }},
    {"ReLU", [](float x) { return x < 0 ? 0 : x; }},
    {"LeakyReLU", [](float x) { return x < 0 ? 0.01F * x : x; }},
    {"ELU", [](float x) { return x < 0 ? std::expm1(x) : x; }},
    {"GELU", [](float x) { return x * std::erfc(-x / std::numbers::sqrt2_v<float>) / 2; }},
    {"SiLU", [](float x) { return x / (1 + std::exp(-x)); }},
    {"Softplus", softplus},
    {"Mish", [](float x) { return x * std::tanh(softplus(x)); }},
});

Result<Activation> read_activation(const ConfigFile& config) {
  std::string path = "torch.nn.Tanh";
  WEIR_TRY(config.read("activation_function", path));
  for (const auto& [name, activation] : kActivations) {
    if (path.starts_with("torch.nn.") && path.substr(path.rfind('.') + 1) == name) {
      return activation;
    }
  }
  return invalid("{}: Weir has no \"activation_function\" {}", config.file.string(), quote(path));
}

Result<std::int64_t> read_width(const ConfigFile& config, const char* key) {
  std::int64_t width = 0;
  WEIR_TRY(config.read(key, width));
  if (width < 1) return config.wrong(key);
  return width;
}

// A module's model.safetensors.
class Weights {
 public:
  static Result<Weights> find(Folders folders, const std::filesystem::path& folder) {
    Weights weights;
    const auto file = find_file(folders, folder / "model.safetensors");
    if (!file) {
      return invalid("{}/model.safetensors is missing, and Weir reads no pytorch_model.bin",
                     folder.string());
    }
    weights.file_ = file->string();
    WEIR_LET(weights.arrays_, read_tensor_file(*file));
    return weights;
  }

  // A vector, or a matrix with its rows and columns exchanged.
  [[nodiscard]] Result<std::vector<float>> transposed(std::string_view name,
                                                      const Shape& shape) const {
    const auto found = std::ranges::find(arrays_, name, &NamedArray::name);
    if (found == arrays_.end()) return invalid("{} has no {}", file_, quote(name));
    const Tensor& array = found->array;
    constexpr std::array kTypes = {DType::fp32, DType::fp16, DType::bf16};
    if (array.shape() != shape || !std::ranges::contains(kTypes, array.dtype())) {
      return invalid("{}: {} must be float32, float16 or bfloat16 {}, not {} {}", file_,
                     quote(name), to_string(shape), numpy_name(array.dtype()),
                     to_string(array.shape()));
    }
    std::vector<float> values(static_cast<std::size_t>(element_count(shape)));
    std::vector<double> row(static_cast<std::size_t>(shape.back()));
    const std::size_t rows = values.size() / row.size();
    for (std::size_t i = 0; i < rows; ++i) {
      decode(array, static_cast<std::int64_t>(i * row.size()), row);
      for (std::size_t j = 0; j < row.size(); ++j) {
        values[(j * rows) + i] = static_cast<float>(row[j]);
      }
    }
    return values;
  }

 private:
  std::string file_;
  std::vector<NamedArray> arrays_;
};

struct Dense {
  std::vector<float> weights;  // A row for each input, as is `residual_weights`.
  std::vector<float> bias;
  Activation activation = nullptr;
  bool residual = false;
  std::vector<float> residual_weights;  // Only if the width changes.

  void operator()(std::vector<float>& vector) const {
    std::vector<float> out = bias;
    add_weighted_rows(weights, vector, out);
    std::ranges::transform(out, out.begin(), activation);
    if (!residual_weights.empty()) {
      add_weighted_rows(residual_weights, vector, out);
    } else if (residual) {
      std::ranges::transform(out, vector, out.begin(), std::plus());
    }
    vector = std::move(out);
  }
};

struct LayerNorm {
  std::vector<float> scale;
  std::vector<float> bias;

  void operator()(std::vector<float>& vector) const {
    constexpr double kEpsilon = 1e-5;
    const auto size = static_cast<double>(vector.size());
    const double mean = std::accumulate(vector.begin(), vector.end(), 0.0) / size;
    double squares = 0;
    for (const float value : vector) squares += (value - mean) * (value - mean);
    const double spread = std::sqrt((squares / size) + kEpsilon);
    for (std::size_t i = 0; i < vector.size(); ++i) {
      vector[i] = static_cast<float>(((vector[i] - mean) / spread * scale[i]) + bias[i]);
    }
  }
};

Result<Module> read_dense(Folders folders, const std::string& name, const ConfigFile& config) {
  WEIR_TRY(config.only({"in_features", "out_features", "bias", "activation_function",
                        "use_residual", "module_input_name", "module_output_name"}));
  Dense dense;
  bool biased = true;
  WEIR_LET(const std::int64_t inputs, read_width(config, "in_features"));
  WEIR_LET(const std::int64_t outputs, read_width(config, "out_features"));
  WEIR_LET(dense.activation, read_activation(config));
  WEIR_TRY(config.read("bias", biased));
  WEIR_TRY(config.read("use_residual", dense.residual));
  WEIR_LET(const Weights weights, Weights::find(folders, name));
  WEIR_LET(dense.weights, weights.transposed("linear.weight", {outputs, inputs}));
  dense.bias.resize(static_cast<std::size_t>(outputs));
  if (biased) {
    WEIR_LET(dense.bias, weights.transposed("linear.bias", {outputs}));
  }
  if (dense.residual && inputs != outputs) {
    WEIR_LET(dense.residual_weights, weights.transposed("residual.weight", {outputs, inputs}));
  }
  return Module{name, inputs, outputs, std::move(dense)};
}

Result<Module> read_layer_norm(Folders folders, const std::string& name, const ConfigFile& config) {
  WEIR_TRY(config.only({"dimension"}));
  LayerNorm norm;
  WEIR_LET(const std::int64_t width, read_width(config, "dimension"));
  WEIR_LET(const Weights weights, Weights::find(folders, name));
  WEIR_LET(norm.scale, weights.transposed("norm.weight", {width}));
  WEIR_LET(norm.bias, weights.transposed("norm.bias", {width}));
  return Module{name, width, width, std::move(norm)};
}

}  // namespace

Result<Module> read_module(Folders folders, std::string_view type, const std::string& name) {
  if (type != "Dense" && type != "LayerNorm" && type != "Normalize") {
    return invalid("Weir runs only Dense, LayerNorm and Normalize, after the pooling");
  }
  WEIR_LET(const auto config,
           ConfigFile::find(folders, std::filesystem::path(name) / "config.json"));
  WEIR_TRY(config.expect("module_input_name", "sentence_embedding"));
  const bool scores = type == "Dense" && config.part("module_output_name").root == "scores";
  if (!scores) WEIR_TRY(config.expect("module_output_name", "sentence_embedding"));
  if (type == "Normalize") {
    WEIR_TRY(config.only({"module_input_name", "module_output_name"}));
    return Module{.name = name, .run = [](std::vector<float>& vector) { normalize(vector); }};
  }
  if (config.file.empty()) return invalid("{}/config.json is missing", name);
  WEIR_LET(Module module, (type == "Dense" ? read_dense : read_layer_norm)(folders, name, config));
  module.scores = scores;
  return module;
}

Status check_widths(std::span<const Module> modules, std::optional<std::size_t> width) {
  for (const Module& module : modules) {
    if (width && module.inputs && width != module.inputs) {
      return invalid("its module {} takes {} numbers, but would get {}", quote(module.name),
                     *module.inputs, *width);
    }
    if (module.outputs) width = module.outputs;
  }
  return {};
}

}  // namespace weir
