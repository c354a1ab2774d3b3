#include <CLI/CLI.hpp>
#include <cstdio>
#include <print>
#include <utility>

#include "weir/base/text.h"
#include "weir/cli/commands.h"
#include "weir/service/service.h"

namespace weir::cli {
namespace {

constexpr const char* kModelHelp =
    "An .onnx file, a model's folder, a folder of models, or hf:OWNER/NAME[@REVISION]";

template <typename T>
CLI::Validator between(T least, T most) {
  return CLI::Range(least, most).description("");
}

std::string ignore_separators(std::string word) {
  std::erase_if(word, [](char c) { return c == '-' || c == '_'; });
  return word;
}

void add_locate_options(CLI::App& command, LocateOptions& options) {
  command
      .add_option("--model-file", options.model_file,
                  "Which of a folder's or a hub model's files to serve, such as model_int8.onnx")
      ->type_name("FILE");
  command.add_flag("--refresh", options.refresh, "Ask the hub for a newer copy of a cached model");
}

void add_text_options(CLI::App& command, TextSettings& text) {
  std::map<std::string, Pooling> poolings;
  for (std::size_t i = 0; i < kPoolingNames.size(); ++i) {
    poolings.emplace(kPoolingNames[i], static_cast<Pooling>(i));
  }
  command.option_defaults()->group("TEXT (the defaults follow the model's own files)");
  command
      .add_option_function<std::string>(
          "--pooling",
          [&text, poolings](const std::string& name) { text.pooling = poolings.at(name); },
          comma_list(kPoolingNames, std::identity()))
      ->type_name("MODE")
      ->transform(CLI::IsMember(poolings, CLI::ignore_case, ignore_separators).description(""));
  command.add_flag_function(
      "--normalize,!--no-normalize", [&text](std::int64_t count) { text.normalize = count > 0; },
      "Whether embeddings are scaled to a length of 1");
  command.add_option("--max-length", text.max_length, "The most tokens in a text")
      ->type_name("TOKENS")
      ->check(between<std::int64_t>(1, kMaxLengthLimit));
  command.add_flag("--truncate,!--no-truncate", text.truncate,
                   "Whether a longer text is cut, as by default, or refused");
  command
      .add_option_function<std::vector<std::string>>(
          "--prompt",
          [&text](const std::vector<std::string>& prompts) {
            for (const std::string& prompt : prompts) {
              const std::size_t sign = prompt.find('=');
              if (sign == std::string::npos) throw CLI::ValidationError("--prompt takes NAME=TEXT");
              text.prompts[prompt.substr(0, sign)] = prompt.substr(sign + 1);
            }
          },
          "A prompt that requests may name; may be repeated")
      ->type_name("NAME=TEXT")
      ->allow_extra_args(false);
  command
      .add_option("--default-prompt-name", text.default_prompt_name,
                  "The prompt for requests that name none")
      ->type_name("NAME");
}

void add_serve_options(CLI::App& command, ServeOptions& options) {
  http::ServerOptions& http = options.http;
  Settings& settings = options.settings;
  command.option_defaults()->always_capture_default();
  command.add_option("MODEL", options.models, kModelHelp)->type_name("")->default_str("");
  command.add_option("--host", http.host, "The address to listen on")->type_name("ADDRESS");
  command.add_option("--http-port", http.port, "The port for HTTP; 0 takes a free one")
      ->type_name("PORT")
      ->check(between(0, 65'535));
  command.add_option("--max-batch", settings.max_batch, "The most samples in one execution")
      ->type_name("ROWS")
      ->check(between<std::int64_t>(1, kMaxBatchLimit));
  command
      .add_option("--workers", settings.workers,
                  "Concurrent executions of each model [one for every 4 cores]")
      ->type_name("N")
      ->check(between(1, kMaxThreadLimit));
  command.add_option("--threads", settings.threads, "Threads for each execution [cores / workers]")
      ->type_name("N")
      ->check(between(1, kMaxThreadLimit));
  command
      .add_option("--max-queue", settings.max_queue, "The most requests that wait for each model")
      ->type_name("REQUESTS")
      ->check(between<std::int64_t>(1, kMaxQueueLimit));
  command
      .add_option("--max-body", http.max_body_bytes,
                  "The largest request, such as 500KB or 1GB; at most 2GB")
      ->type_name("SIZE")
      ->default_str("64MB")
      ->transform(CLI::AsSizeValue(false).description(""))
      ->check(between<std::size_t>(1, std::size_t{2} << 30));
  command
      .add_option_function<double>(
          "--client-timeout",
          [&http](double seconds) { http.client_timeout = from_seconds(seconds); },
          "How long a client may stall while sending or reading")
      ->type_name("SECONDS")
      ->default_str("10")
      ->check(between(0.01, 86'400.0));
}

Result<Exit> run(int argc, char** argv) {
  CLI::App app("An inference server that batches ragged requests safely.", "weir");
  app.set_version_flag("--version", std::format("weir {}", version()));
  app.require_subcommand(0, 1);

  ServeOptions serve_options;
  CLI::App* serve_command = app.add_subcommand("serve", "Serve models over HTTP");
  add_serve_options(*serve_command, serve_options);
  add_locate_options(*serve_command, serve_options.locate);
  add_text_options(*serve_command, serve_options.settings.text);

  CheckOptions check_options;
  CLI::App* check_command = app.add_subcommand("check", "Say how a model can be batched, and why");
  check_command->add_option("MODEL", check_options.model, kModelHelp)->type_name("")->required();
  check_command->add_flag("--json", check_options.json, "Print JSON");
  add_locate_options(*check_command, check_options.locate);

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& failure) {
    return app.exit(failure) == 0 ? Exit::fine : Exit::unusable;
  }
  if (*serve_command) return serve(serve_options);
  if (*check_command) return check(check_options);
  std::print(stderr, "{}", app.help());
  return Exit::unusable;
}

}  // namespace
}  // namespace weir::cli

int main(int argc, char** argv) {
  weir::Result<weir::cli::Exit> outcome;
  try {
    outcome = weir::cli::run(argc, argv);
  } catch (const std::exception& failure) {
    outcome = std::unexpected(weir::Error{weir::Code::internal, failure.what()});
  }
  if (!outcome) {
    std::fprintf(stderr, "weir: %s\n", weir::printable(outcome.error().message).c_str());
  }
  // A load that timed out may still be running, and must not see its libraries torn down.
  std::fflush(nullptr);
  std::_Exit(std::to_underlying(outcome.value_or(weir::cli::Exit::unusable)));
}
