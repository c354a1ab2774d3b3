#pragma once

#include <map>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "activation.h"
#include "distances.h"
#include "embeddings.h"

// The layers of an architecture with their weights loaded. All are immutable.
namespace weir::encoder {

// The root mean square of each input of a sublayer's two products.
struct InputSizes {
  std::vector<float> in;
  std::vector<float> out;
};

struct Convolution {
  Convolution(const ConvolutionSpec& described, const Loading& loading);

  const ConvolutionSpec* spec;
  Norm norm;
  Norm input_norm;
  Linear taps;
  Activation activation;
};

struct Sublayer {
  Sublayer(const SublayerSpec& described, Format format, const InputSizes& sizes,
           const Loading& loading);

  const SublayerSpec* spec;
  Norm norm;
  Linear in;
  std::optional<Activation> activation;  // Unless it is one of attention.
  Linear out;
  std::optional<Norm> out_norm;
  std::optional<Convolution> before;
  std::optional<Norm> query_norm;
  std::optional<Norm> key_norm;
  std::optional<Distances> distances;
};

// Always in FP32: it is a small part of the work, and nothing after it averages its errors out.
struct Head {
  Head(const HeadSpec& described, const Loading& loading);

  std::optional<Linear> dense;
  std::optional<Activation> activation;
  std::optional<Norm> norm;
  Linear classifier;
};

// All of a model but its sublayers, so the same in every precision.
struct Frame {
  Frame(const Architecture& described, const Loading& loading);

  const Architecture* architecture;
  const Kernels* kernels;
  std::variant<Words, Patches> embeddings;
  std::vector<float> relative_bias;                 // For each head, by distance from -kBiasReach.
  std::map<RotarySpec, std::vector<float>> angles;  // For each position.
  Norm final_norm;
  std::optional<Head> head;
};

}  // namespace weir::encoder
