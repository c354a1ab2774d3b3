#include "weir/cli/environment.h"

#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "weir/base/text.h"

namespace weir::cli {
namespace {

std::string variable_of(const CLI::Option& option) {
  std::string name = "WEIR_";
  for (const char c : option.get_single_name()) {
    name += c == '-' ? '_' : static_cast<char>(std::toupper(c));
  }
  return name;
}

// CLI11 can do this too, but passes over a wrong value in silence.
void read_variable(CLI::Option& option) {
  const std::string variable = variable_of(option);
  const char* value = std::getenv(variable.c_str());
  if (value == nullptr || !option.empty()) return;
  // Empty means unset, as templates leave it. But an empty key is a mistake to report.
  if (trim(value).empty() && !variable.ends_with("_KEY")) return;
  try {
    option.add_result(std::string(trim(value)));
    option.run_callback();
  } catch (const CLI::Error& failure) {
    throw CLI::ValidationError(variable, failure.what());
  }
}

}  // namespace

void read_flags_from_environment(CLI::App& command) {
  command.footer("Each flag may be set in the environment: --http-port as WEIR_HTTP_PORT.");
  command.callback([&command] {
    for (CLI::Option* option : command.get_options()) {
      if (option != command.get_help_ptr()) read_variable(*option);
    }
  });
}

std::vector<std::string> stray_variables(const CLI::App& command) {
  // Weir's others, and those that Kubernetes sets for a service called weir.
  const auto expected = [](std::string_view name) {
    return mentions(name,
                    {"weir_backend_path", "weir_onnxruntime_library", "weir_encoder_instructions",
                     "weir_python", "weir_bench_", "weir_service_", "weir_port"});
  };
  const auto known = [options = command.get_options()](const std::string& name) {
    return std::ranges::any_of(options, [&](auto* option) { return variable_of(*option) == name; });
  };
  std::vector<std::string> stray;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::string name(text.substr(0, text.find('=')));
    if (name.starts_with("WEIR_") && !known(name) && !expected(name)) stray.push_back(name);
  }
  return stray;
}

}  // namespace weir::cli
