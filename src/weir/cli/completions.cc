#include <CLI/CLI.hpp>
#include <print>

#include "weir/cli/command.h"

namespace weir::cli {
namespace {

// What may follow a command, such as "weir table save".
struct Completions {
  std::string command;
  std::string subcommands;
  std::string flags;
};

void collect(const CLI::App& app, const std::string& command, std::vector<Completions>& all) {
  Completions own{command};
  for (const CLI::Option* option : app.get_options()) {
    if (option->get_group().empty()) continue;  // Hidden.
    for (const std::string& name : option->get_lnames()) own.flags += "--" + name + " ";
  }
  for (const CLI::App* inner : app.get_subcommands({})) {
    own.subcommands += inner->get_name() + " ";
    collect(*inner, command + " " + inner->get_name(), all);
  }
  all.push_back(std::move(own));
}

// Inner commands come first, so the first pattern that matches is the longest.
void print_bash(const std::vector<Completions>& all) {
  std::println("_weir() {{\n  local subcommands flags word=${{COMP_WORDS[COMP_CWORD]}}");
  std::println("  case \"weir ${{COMP_WORDS[*]:1:$((COMP_CWORD - 1))}} \" in");
  for (const auto& [command, subcommands, flags] : all) {
    std::println("    '{} '*) subcommands='{}' flags='{}' ;;", command, subcommands, flags);
  }
  std::println("  esac\n  [[ $word == -* ]] && subcommands=$flags");
  std::println("  COMPREPLY=($(compgen -W \"$subcommands\" -- \"$word\"))\n}}");
  std::println("complete -o default -F _weir weir");
}

void print_fish(const std::vector<Completions>& all) {
  std::println("function __weir_words\n  set -l typed (commandline -opc)\n  set -e typed[1]");
  std::println("  set -l words\n  switch \"weir $typed \"");
  for (const auto& [command, subcommands, flags] : all) {
    std::println("    case '{} *'\n      set words {}{}", command, subcommands, flags);
  }
  std::println("  end\n  string join -- \\n $words\nend\ncomplete -c weir -a '(__weir_words)'");
}

}  // namespace

Command add_completions(CLI::App& program) {
  const auto shell = std::make_shared<std::string>();
  CLI::App& command = *program.add_subcommand("completions", "Print a shell's completion script");
  command.add_option("SHELL", *shell)
      ->type_name("")
      ->required()
      ->transform(CLI::IsMember({"bash", "zsh", "fish"}, CLI::ignore_case));
  return {&command, [shell, &program]() -> Result<Exit> {
            std::vector<Completions> all;
            collect(program, "weir", all);
            if (*shell == "zsh") std::println("autoload -Uz bashcompinit && bashcompinit");
            *shell == "fish" ? print_fish(all) : print_bash(all);
            return Exit::fine;
          }};
}

}  // namespace weir::cli
