#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "weir/tensor/decode.h"

// What a dump lists. The tensors themselves stay on disk.
namespace weir::compare {

inline constexpr std::string_view kOperatorsFile = "operators.jsonl";
inline constexpr std::string_view kStatisticsFile = "statistic.csv";
inline constexpr std::string_view kArrayType = "Tensor";  // See read_arrays().

// Each is absent where the dump does not give it.
struct Figures {
  std::optional<double> nan, pos_inf, neg_inf;
  std::optional<double> min, max, mean, norm;
  double resolution = 0;                             // What was lost in printing them.
  std::optional<std::int64_t> first_nan, first_inf;  // Only measure() finds these.
};

// A tensor's values, or nothing if the dump did not keep them.
using Values = Result<std::optional<Tensor>>;

// One tensor of an operator.
struct Slot {
  bool output = false;
  std::string index;  // "0", or msprobe's "0_x".
  std::string name;   // Of the tensor, if it has one.
  bool constant = false;
  std::optional<DType> dtype;
  Shape shape;
  Figures figures;
  std::filesystem::path file;                    // Where a dump has it.
  std::function<Values()> load;                  // Empty if only the figures were kept.
  std::optional<std::vector<std::string>> axes;  // What each is made of, such as "batch*12".
  bool uncut = false;  // In the view of a request: which part is the request's is not known.

  [[nodiscard]] Values values() const { return load ? load() : std::nullopt; }
  [[nodiscard]] std::string key() const { return (output ? "output" : "input") + index; }
};

struct Node {
  std::string id;
  std::string name;
  std::string type;
  bool kernel = false;
  std::vector<Slot> slots;  // Its inputs, and then its outputs.
  std::filesystem::path folder;
};

// Why a run ended early.
struct Failure {
  std::string message;
  std::optional<std::string> node;
};

struct Execution {
  bool pytorch = false;
  std::vector<std::string> outputs;   // The names of the model's, if the dump has them.
  std::vector<Node> nodes;            // In the order in which they finished.
  std::vector<std::string> problems;  // What could not be read. Each names its file.
  std::optional<Failure> failure;
  bool strays = false;  // It names files that were out of reach.
};

// A dump names its own files, and may have come from anywhere.
enum class Reach : std::uint8_t { anywhere, inside };

// One execution of a dump of either kind. A file that is out of reach is a problem.
Execution read_execution(const std::filesystem::path& folder, Reach reach = Reach::anywhere);

// A tensor file, with each array as the output of an operator of its name.
Result<Execution> read_arrays(const std::filesystem::path& file);

// Takes the type, shape and figures of each stored tensor from its values.
void measure(Execution& execution);

// The operator's attributes as JSON, or nothing if the dump has none.
std::string parameters_of(const Node& node);

// The two halves of read_execution(). From operators.jsonl and capture.json, which only Weir
// writes; and from the operators' folders and statistic.csv.
Execution read_weir_execution(const std::filesystem::path& folder);
Execution read_atb_execution(const std::filesystem::path& folder);

}  // namespace weir::compare
