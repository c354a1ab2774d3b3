#include <CLI/CLI.hpp>
#include <cstdio>
#include <print>
#include <utility>

#include "weir/base/text.h"
#include "weir/cli/commands.h"
#include "weir/service/service.h"

namespace weir::cli {
namespace {

constexpr const char* kModelHelp = "An .onnx file, a model's folder, or a folder of models";

template <typename T>
CLI::Validator between(T least, T most) {
  return CLI::Range(least, most).description("");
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

  CheckOptions check_options;
  CLI::App* check_command = app.add_subcommand("check", "Say how a model can be batched, and why");
  check_command->add_option("MODEL", check_options.model, kModelHelp)->type_name("")->required();
  check_command->add_flag("--json", check_options.json, "Print JSON");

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
