#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "weir/base/error.h"
#include "weir/tables/new_file.h"
#include "weir/tables/table.h"
#include "weir/tensor/tensor.h"

// A table's values, without the state of its rule, as files that other tools read and write.
namespace weir::tables {

struct ExchangeFiles {
  std::filesystem::path values;
  std::optional<std::filesystem::path> keys;  // For a .npy, which holds only one array.
  std::optional<std::string> tensor;          // Which of several in `values` to import.
  IfPresent if_present = IfPresent::refuse;   // For an export.
};

struct ImportedRows {
  Spec spec;  // Of a table that would take them.
  std::vector<Key> keys;
  Tensor values;  // As it lies in the file.
};

// A matrix is a sparse table, whose keys are the row numbers unless there is a file or a tensor of
// "keys". A vector with no keys is a dense table.
Result<ImportedRows> read_rows(const ExchangeFiles& files);

// Sets those rows, in one change. Says how many there were.
Result<std::uint64_t> import_rows(Table& table, const ImportedRows& rows);

// Writes .npy or .safetensors, by the extension, in order of key. Says how many rows there were.
Result<std::uint64_t> export_rows(Table& table, const ExchangeFiles& files);

}  // namespace weir::tables
