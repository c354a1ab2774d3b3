#include <CLI/CLI.hpp>
#include <fstream>
#include <memory>
#include <print>

#include "weir/base/descriptor.h"
#include "weir/base/text.h"
#include "weir/cli/command.h"
#include "weir/cli/inspect_report.h"
#include "weir/probe/compare/request_view.h"
#include "weir/tensor/files/bin.h"
#include "weir/tensor/files/blocked.h"
#include "weir/tensor/files/npy.h"

namespace weir::cli {
namespace {

namespace fs = std::filesystem;

struct InspectOptions {
  std::string file;
  bool json = false;
  std::optional<std::string> name;
  std::optional<std::string> request;
  std::optional<std::string> format;
  Shape logical_shape;
  Extras extras;
  std::optional<std::string> export_to;
};

Result<std::vector<NamedArray>> read_chosen(const InspectOptions& options) {
  WEIR_LET(auto tensors, read_tensor_file(options.file));
  const std::string names = quote(comma_list(tensors, std::mem_fn(&NamedArray::name)));
  if (options.name) {
    if (tensors.front().name.empty()) return invalid("{} has no names for --name", options.file);
    std::erase_if(tensors, [&](const NamedArray& tensor) { return tensor.name != *options.name; });
    if (tensors.empty()) {
      return fail(Code::not_found, "{} has no {}; it has {}", options.file, quote(*options.name),
                  names);
    }
  }
  if (tensors.size() > 1 && (options.export_to || !options.logical_shape.empty())) {
    return invalid("{} holds several arrays; choose with --name from {}", options.file, names);
  }
  return tensors;
}

// Only a .bin records its format.
Result<std::int64_t> stored_format(const InspectOptions& options) {
  if (options.format) return parse_format(*options.format);
  const auto bin = read_bin(options.file);
  return bin ? bin->format : kPlainFormat;
}

Result<Tensor> view_of(Tensor array, std::int64_t format, const InspectOptions& options) {
  if (!options.logical_shape.empty()) {
    WEIR_LET_IN(options.file, array, unblock(array, format, options.logical_shape));
  }
  return options.request ? compare::request_view(options.file, array, *options.request) : array;
}

Status export_npy(const Tensor& array, const std::string& target, const std::string& source) {
  std::error_code absent;
  if (fs::equivalent(target, source, absent)) return invalid("--export would overwrite {}", source);
  WEIR_LET(const std::string content, to_npy(array));
  std::ofstream file(target, std::ios::binary);
  if (file << content << std::flush) return {};
  return invalid("can't write {}: {}", target, system_reason());
}

Result<Exit> inspect(const InspectOptions& options) {
  WEIR_LET(auto tensors, read_chosen(options));
  WEIR_LET(const std::int64_t format, stored_format(options));
  Json reports = Json::array();
  for (NamedArray& tensor : tensors) {
    WEIR_LET(tensor.array, view_of(tensor.array, format, options));
    if (options.export_to) WEIR_TRY(export_npy(tensor.array, *options.export_to, options.file));
    reports.push_back(inspection(tensor, options.extras));
    if (format != kPlainFormat && options.logical_shape.empty()) {
      reports.back()["format"] = format_name(format);
    }
  }
  if (options.json) {
    std::println("{}", dump(reports.size() == 1 ? reports.front() : reports));
  } else {
    for (const Json& report : reports) std::print("{}", inspection_text(report));
  }
  return Exit::fine;
}

}  // namespace

Command add_inspect(CLI::App& program) {
  const auto options = std::make_shared<InspectOptions>();
  CLI::App* flags = program.add_subcommand("inspect", "Show the statistics of a tensor file");
  flags->add_option("FILE", options->file, "An ATB .bin, .npy, .npz or safetensors file")
      ->type_name("")
      ->required();
  flags->add_flag("--json", options->json, "Print JSON");
  flags->add_option("--name", options->name, "Which array, of a file that holds several")
      ->type_name("NAME");
  flags->add_option("--request", options->request, "Only this request's part of a captured .bin")
      ->type_name("ID");
  flags->add_option("--top", options->extras.top, "List the finite values of largest magnitude")
      ->type_name("K")
      ->check(CLI::Range(1, 1'000'000).description(""));
  flags->add_option("--histogram", options->extras.bins, "Count the finite values in equal bins")
      ->type_name("BINS")
      ->check(CLI::Range(1, 10'000).description(""));
  CLI::Option* shape = flags
                           ->add_option("--shape", options->logical_shape,
                                        "Convert a blocked layout to this shape, such as 1,20,35")
                           ->type_name("SIZES")
                           ->delimiter(',')
                           ->allow_extra_args(false);
  flags
      ->add_option("--format", options->format,
                   "The layout, if the file does not say: nc1hwc0, ndc1hwc0, fractal_nz, fractal_z")
      ->type_name("FORMAT")
      ->needs(shape);
  flags->add_option("--export", options->export_to, "Also write the array as .npy")
      ->type_name("FILE");
  return {flags, [options] { return inspect(*options); }};
}

}  // namespace weir::cli
