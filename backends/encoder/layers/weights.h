#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "activation.h"
#include "linear.h"

// The layers of an architecture with their weights loaded. All are immutable.
namespace weir::encoder {

// It stays as wide as it is stored, since only a few rows are read at a time.
class Table {
 public:
  Table(const TableSpec& spec, std::size_t width, const Checkpoint& checkpoint);
  void look_up(std::size_t row, float* out) const;
  [[nodiscard]] std::size_t bytes() const { return rows_.size(); }

 private:
  DType dtype_;
  std::size_t width_;
  std::size_t row_bytes_;
  Buffer rows_;
};

class Norm {
 public:
  Norm(const NormSpec& spec, const Checkpoint& checkpoint);
  void apply(const Kernels& kernels, const float* row, float* out) const;

 private:
  std::vector<float> scale_;
  std::vector<float> bias_;
  float epsilon_;
};

// The root mean square of each input of a sublayer's two products.
struct InputSizes {
  std::vector<float> in;
  std::vector<float> out;
};

struct Sublayer {
  Sublayer(const SublayerSpec& described, Format format, const InputSizes& sizes,
           const Loading& loading);

  const SublayerSpec* spec;
  Norm norm;
  Linear in;
  std::optional<Activation> activation;  // Unless it is one of attention.
  Linear out;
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
  Table words;
  std::optional<Table> token_types;
  std::optional<Table> positions;
  std::vector<float> relative_bias;             // For each head, by distance from -kBiasReach.
  std::map<double, std::vector<float>> angles;  // By rotary base, for each position.
  Norm final_norm;
  std::optional<Head> head;
};

}  // namespace weir::encoder
