#include "weir/bench/training/shell.h"

#include <algorithm>
#include <cctype>
#include <format>
#include <fstream>

namespace weir::training {

std::string shell_word(std::string_view text) {
  const auto plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("_-+=.,:/@%").contains(static_cast<char>(c));
  };
  const auto fragile = [](unsigned char c) {
    return std::iscntrl(c) != 0 || std::string_view("'\\*?[(").contains(static_cast<char>(c));
  };
  if (!text.empty() && std::ranges::all_of(text, plain)) return std::string(text);
  if (std::ranges::none_of(text, fragile) && !text.contains("  ")) return std::format("'{}'", text);
  std::string word = "$'";
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool escape = fragile(byte) || (c == ' ' && word.ends_with(' '));
    word += escape ? std::format("\\x{:02x}", byte) : std::string(1, c);
  }
  return word + "'";
}

std::string as_exports(const Section& section) {
  std::string text;
  for (const Setting& setting : section.settings) {
    text += std::format("export {}={};\n", setting.key, shell_word(setting.value));
  }
  return text;
}

Status write_tools(const std::filesystem::path& folder, const std::filesystem::path& yaml,
                   const Section& section) {
  namespace fs = std::filesystem;
  constexpr std::string_view kScript = R"(#!/usr/bin/env bash
# get_params_for_yaml.sh YAML SECTION prints the section's settings, for eval.
if [[ ${{1-}} -ef {0} && ${{2-{1}}} == {1} ]]; then
  cat <<'SETTINGS'
{2}SETTINGS
else
  # eval takes no notice of a failure, so have it end the caller.
  {3} bench params "$@" || {{ echo 'exit 2'; exit 2; }}
fi
)";
  std::error_code error;
  const fs::path program = fs::read_symlink("/proc/self/exe", error);
  const fs::path script = folder / "get_params_for_yaml.sh";
  fs::create_directories(folder, error);
  std::ofstream out(script);
  out << std::format(kScript, shell_word(yaml.string()), section.name, as_exports(section),
                     shell_word(program.string()));
  out.close();
  fs::permissions(script, fs::perms::owner_exec | fs::perms::group_exec | fs::perms::others_exec,
                  fs::perm_options::add, error);
  if (!out || error) return invalid("can't write {}", script.string());
  return {};
}

}  // namespace weir::training
