#include "weir/tables/storage/spec_copies.h"

#include "weir/base/file.h"
#include "weir/tables/spec.h"
#include "weir/tables/storage/database_files.h"

namespace weir::storage {
namespace {

constexpr const char* kSpecFolder = "specs";
constexpr std::size_t kMaxSpecBytes = 64U << 10U;

}  // namespace

SpecTexts spec_copies(const std::filesystem::path& folder) {
  SpecTexts specs;
  for (const std::filesystem::path& file : files_in(folder / kSpecFolder)) {
    const std::string table = file.filename();
    const auto json = read_file(file, kMaxSpecBytes);
    if (tables::check_name("table", table) && json && tables::parse_spec(*json)) {
      specs.emplace(table, *json);
    }
  }
  return specs;
}

Status copy_spec(const std::filesystem::path& folder, const std::string& table,
                 const std::string& json) {
  const std::filesystem::path file = folder / kSpecFolder / table;
  return read_file(file, kMaxSpecBytes) == json ? Status() : replace_file(file, json);
}

Status remove_spec_copy(const std::filesystem::path& folder, const std::string& table) {
  return remove_file(folder / kSpecFolder / table);
}

}  // namespace weir::storage
