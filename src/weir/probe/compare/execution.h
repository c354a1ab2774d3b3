#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "weir/tensor/decode.h"

// What a dump lists. The tensors themselves stay on disk.
namespace weir::compare {

inline constexpr std::string_view kOperatorsFile = "operators.jsonl";
inline constexpr std::string_view kStatisticsFile = "statistic.csv";

// Each is absent where the dump does not give it.
struct Figures {
  std::optional<double> nan, pos_inf, neg_inf;
  std::optional<double> min, max, mean, norm;
  double resolution = 0;  // What was lost in printing them.
};

struct Slot {
  bool output = false;
  std::string index;  // "0", or msprobe's "0_x".
  std::string name;   // Of the tensor, if it has one.
  bool constant = false;
  std::optional<DType> dtype;
  Shape shape;
  Figures figures;
  std::filesystem::path file;   // Empty if only the figures were kept.
  std::optional<Tensor> array;  // In place of a file, for one that is already open.
};

struct Node {
  std::string id;
  std::string name;
  std::string type;
  bool kernel = false;
  std::vector<Slot> slots;
};

struct Execution {
  bool pytorch = false;
  std::vector<std::string> outputs;   // The names of the model's, if the dump has them.
  std::vector<Node> nodes;            // In the order in which they finished.
  std::vector<std::string> problems;  // What could not be read. Each names its file.
};

// From operators.jsonl and capture.json, which only Weir writes.
Execution read_weir_execution(const std::filesystem::path& folder);

// From the operators' folders and statistic.csv.
Execution read_atb_execution(const std::filesystem::path& folder);

}  // namespace weir::compare
