#pragma once

#include <weir/backend.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph.h"
#include "network.h"
#include "outputs.h"

namespace weir::encoder {

// A network as the interface shows it.
class Model {
 public:
  Model(const WeirHost& host, const WeirLoadOptions& options);
  // A twin shares the served model's weights, so it gives the same bits.
  Model(const WeirHost& host, const Model& served, const WeirTap& reporting_to);

  void measure(WeirMeasurement& measurement) const;

  [[nodiscard]] const Architecture& architecture() const { return network->files.architecture; }
  [[nodiscard]] std::size_t usual_tokens() const;  // In a run.

  std::shared_ptr<const Network> network;
  std::vector<Step> steps;
  std::size_t threads;
  std::optional<WeirTap> tap;
  OutputPool outputs;
  WeirSignature signature{};

 private:
  void load(const WeirHost& host, const WeirLoadOptions& options);
  void write_signature();

  Pool pool_ = Pool::mean;
  backend::Ports input_ports_;
  backend::Ports output_ports_;
  std::string arithmetic_;
  std::vector<std::string> raised_;
  std::vector<const char*> raised_names_;
  std::vector<std::int32_t> raised_to_;
  WeirPrecision precision_{};
};

std::string_view name_of(Format format);

}  // namespace weir::encoder
