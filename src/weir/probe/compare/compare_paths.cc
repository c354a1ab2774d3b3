// Chooses what to compare, from the two paths that a user names.

#include "weir/probe/compare/comparison.h"
#include "weir/probe/compare/locate.h"
#include "weir/probe/compare/request_view.h"

namespace weir::compare {
namespace {

namespace fs = std::filesystem;

Result<bool> is_folder(const fs::path& path) {
  std::error_code error;
  const auto status = fs::status(path, error);
  if (error) return fail(Code::not_found, "can't read {}: {}", path.string(), error.message());
  return fs::is_directory(status);
}

// A run that lacks the request stands for it, if it ran nothing else.
Result<Comparison> compare_request(const std::array<std::vector<fs::path>, 2>& executions,
                                   const std::string& id, const Options& options) {
  std::array parts = {find_request(executions[0], id), find_request(executions[1], id)};
  for (std::size_t side = 0; side < parts.size(); ++side) {
    auto& own = parts.at(side);
    if (own || own.error().code != Code::not_found || !parts.at(1 - side)) continue;
    if (auto only = find_only_request(executions.at(side))) own = std::move(only);
  }
  WEIR_LET_IN("A", const auto in_a, parts[0]);
  WEIR_LET_IN("B", const auto in_b, parts[1]);
  return compare_each(options, [&](const AddPair& add) {
    add(in_a.front().folder.filename(), read_request(with_other_parts(in_a)),
        read_request(with_other_parts(in_b)));
  });
}

}  // namespace

Result<Comparison> compare_paths(const fs::path& a, const fs::path& b, const Options& options) {
  WEIR_LET(const bool a_is_dump, is_folder(a));
  WEIR_LET(const bool b_is_dump, is_folder(b));
  if (a_is_dump != b_is_dump) {
    return invalid("{} is a folder and {} a file; give two dumps, or two tensor files",
                   (a_is_dump ? a : b).string(), (a_is_dump ? b : a).string());
  }
  if (!a_is_dump) {
    if (options.request) return invalid("--request takes two dumps, and these are tensor files");
    WEIR_LET(const Execution from_a, read_arrays(a));
    WEIR_LET(const Execution from_b, read_arrays(b));
    return compare_each(options, [&](const AddPair& add) { add("", from_a, from_b); });
  }
  WEIR_LET(const auto in_a, find_executions(a, options.executions[0]));
  WEIR_LET(const auto in_b, find_executions(b, options.executions[1]));
  if (options.request) return compare_request({in_a, in_b}, *options.request, options);
  if (in_a.size() != in_b.size()) {
    return invalid("can't pair the executions: {} has {} and {} has {}; choose with --execution",
                   a.string(), in_a.size(), b.string(), in_b.size());
  }
  return compare_each(options, [&](const AddPair& add) {
    for (std::size_t i = 0; i < in_a.size(); ++i) {
      add(in_a[i].filename(), read_execution(in_a[i]), read_execution(in_b[i]));
    }
  });
}

}  // namespace weir::compare
