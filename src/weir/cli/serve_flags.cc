#include <map>
#include <memory>

#include "weir/base/text.h"
#include "weir/cli/model_flags.h"
#include "weir/cli/serve.h"

namespace weir::cli {
namespace {

template <typename T>
CLI::Validator between(T least, T most) {
  return CLI::Range(least, most).description("");
}

std::string ignore_separators(std::string word) {
  std::erase_if(word, [](char c) { return c == '-' || c == '_'; });
  return word;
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

void add_probe_options(CLI::App& command, ServeOptions& options) {
  command
      .add_option_function<std::filesystem::path>(
          "--data-dir",
          [&options](const auto& folder) { options.settings.probe.root = dump_root(folder); },
          "Where the probe's dumps go, unless ATB_OUTPUT_DIR is set")
      ->type_name("DIR")
      ->default_str("weir-data");
  command.add_option("--probe-config", options.probe_config, "A file of probe settings to follow")
      ->type_name("FILE")
      ->envname("ATB_DUMP_CONFIG");
}

}  // namespace

Command add_serve(CLI::App& program) {
  const auto options = std::make_shared<ServeOptions>(home());
  CLI::App& command = *program.add_subcommand("serve", "Serve models over HTTP");
  add_model_flags(command, options->models, options->locate);
  add_serve_options(command, *options);
  add_probe_options(command, *options);
  add_text_options(command, options->settings.text);
  return {&command, [options] { return serve(*options); }};
}

}  // namespace weir::cli
