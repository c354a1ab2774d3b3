#include "weir/bench/load/sample_files.h"

#include <simdjson.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "weir/base/file.h"
#include "weir/base/text.h"
#include "weir/bench/load/generate.h"
#include "weir/tensor/files/tensor_file.h"

namespace weir::loadgen {
namespace {

namespace fs = std::filesystem;

Result<std::vector<fs::path>> files_at(const fs::path& path) {
  std::error_code error;
  if (!fs::is_directory(path, error)) return std::vector{path};
  std::vector<fs::path> files;
  for (fs::directory_iterator at(path, error), end; !error && at != end; at.increment(error)) {
    if (!at->path().filename().string().starts_with('.')) files.push_back(at->path());
  }
  if (error) return invalid("can't list {}: {}", path.string(), error.message());
  if (files.empty()) return invalid("there are no files in {}", path.string());
  std::ranges::sort(files);
  return files;
}

// Counts what has been read against the limits.
struct Allowance {
  std::size_t samples = 0;
  std::size_t bytes = 0;

  Status take(std::size_t size) {
    bytes += size;
    if (++samples <= kMaxSamples && bytes <= kMaxSampleBytes) return {};
    return fail(Code::too_large, "the files pass the limit of {} tensors or bodies, or of {} MiB",
                kMaxSamples, kMaxSampleBytes >> 20);
  }
};

// `name` is for a file's one array, when it has none of its own.
Status append_tensors(const fs::path& file, const std::string& name, Allowance& allowance,
                      Tensors& set) {
  WEIR_LET(const auto arrays, read_tensor_file(file));
  if (name.empty() && arrays.front().name.empty()) {
    return invalid("{0} does not name its tensor; give it as NAME={0}", file.string());
  }
  if (!name.empty() && arrays.size() > 1) {
    return invalid("{} holds {} tensors; give it with no NAME=", file.string(), arrays.size());
  }
  for (const auto& [own_name, array] : arrays) {
    WEIR_TRY(allowance.take(raw_size(array)));
    WEIR_LET_IN(file.string(), auto tensor, as_input(array));
    set.emplace_back(name.empty() ? own_name : name, std::move(tensor));
  }
  return {};
}

Status append_bodies(const fs::path& file, Allowance& allowance, std::vector<std::string>& bodies) {
  WEIR_LET(std::string text, read_text(file, kMaxSampleBytes));
  simdjson::dom::parser parser;
  const auto is_json = [&](std::string_view body) {
    return parser.parse(quote_non_finite(body)).error() == simdjson::SUCCESS;
  };
  if (trim(text).empty()) return invalid("{} is empty", file.string());
  if (is_json(text)) {
    bodies.emplace_back(trim(text));
    return allowance.take(text.size());
  }
  if (!text.contains('\n')) std::ranges::replace(text, '\r', '\n');
  for (const auto [index, line] : std::views::split(text, '\n') | std::views::enumerate) {
    const std::string_view body = trim(std::string_view(line));
    if (body.empty()) continue;
    if (!is_json(body)) {
      return invalid("{} must be JSON, or have JSON on each line; line {} is {}", file.string(),
                     index + 1, quote(body));
    }
    WEIR_TRY(allowance.take(body.size()));
    bodies.emplace_back(body);
  }
  return {};
}

}  // namespace

Result<std::vector<Tensors>> read_tensor_sets(std::span<const std::string> arguments) {
  std::vector<Tensors> sets;
  Tensors named;
  Allowance allowance;
  for (const std::string& argument : arguments) {
    std::error_code unknown;
    if (const auto sign = argument.find('=');
        sign != std::string::npos && !fs::exists(argument, unknown)) {
      WEIR_TRY(
          append_tensors(argument.substr(sign + 1), argument.substr(0, sign), allowance, named));
      continue;
    }
    WEIR_LET(const auto files, files_at(argument));
    for (const fs::path& file : files) {
      WEIR_TRY(append_tensors(file, "", allowance, sets.emplace_back()));
    }
  }
  if (!named.empty()) sets.push_back(std::move(named));
  return sets;
}

Result<std::vector<std::string>> read_bodies(std::span<const fs::path> paths) {
  std::vector<std::string> bodies;
  Allowance allowance;
  for (const fs::path& path : paths) {
    WEIR_LET(const auto files, files_at(path));
    for (const fs::path& file : files) WEIR_TRY(append_bodies(file, allowance, bodies));
  }
  return bodies;
}

}  // namespace weir::loadgen
