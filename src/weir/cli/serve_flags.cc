#include <memory>

#include "weir/base/text.h"
#include "weir/cli/environment.h"
#include "weir/cli/model_flags.h"
#include "weir/cli/serve.h"

namespace weir::cli {
namespace {

constexpr std::uint16_t kUsualGrpcPort = 8001;
constexpr std::size_t kLeastBudget = 64 << 20;

template <typename T>
CLI::Validator between(T least, T most) {
  return CLI::Range(least, most).description("");
}

// CLI11 alone would read 1,5GB as 15GB.
CLI::Validator size_in_bytes() {
  const auto convert = [](std::string& text) -> std::string {
    if (text.find_first_of(".,") == std::string::npos) return CLI::AsSizeValue(false)(text);
    return std::format("a size is a whole number and a unit, such as 1536MB; got {}", quote(text));
  };
  return {convert, ""};
}

void add_text_options(CLI::App& command, TextSettings& text) {
  command.option_defaults()->group("TEXT (the defaults follow the model's own files)");
  add_choice<Pooling>(command, "--pooling", text.pooling, kPoolingNames);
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

template <typename Target>
CLI::Option* add_seconds(CLI::App& command, const char* flag, Target& target, double least,
                         const char* help) {
  return command
      .add_option_function<double>(
          flag, [&target](double seconds) { target = from_seconds(seconds); }, help)
      ->type_name("SECONDS")
      ->check(CLI::Number.description(""))
      ->check(between(least, 86'400.0));
}

void add_alias_option(CLI::App& command, Aliases& aliases) {
  const auto add = [&aliases](const std::vector<std::string>& pairs) {
    for (const std::string& pair : pairs) {
      const std::size_t sign = pair.find('=');
      if (sign == 0 || sign >= pair.size() - 1 || pair.empty()) {
        throw CLI::ValidationError("--alias takes NAME=MODEL, got " + quote(pair));
      }
      const std::string name = pair.substr(0, sign);
      if (!aliases.try_emplace(name, pair.substr(sign + 1)).second) {
        throw CLI::ValidationError("--alias gives " + quote(name) + " twice");
      }
    }
  };
  command
      .add_option_function<std::vector<std::string>>(
          "--alias", add, "A further name for MODEL or MODEL:VERSION; may be repeated")
      ->type_name("NAME=MODEL")
      ->delimiter(',')
      ->allow_extra_args(false);
}

void add_model_options(CLI::App& command, ServeOptions& options) {
  Settings& settings = options.settings;
  command.option_defaults()->always_capture_default();
  command.add_option("--max-batch", settings.max_batch, "The most samples in one execution")
      ->type_name("ROWS")
      ->check(between<std::int64_t>(1, kMaxBatchLimit));
  command
      .add_option("--workers", settings.workers,
                  "Concurrent executions of each model on each device [cores / 4; 2 on a GPU]")
      ->type_name("N")
      ->check(between(1, kMaxThreadLimit));
  command.add_option("--threads", settings.threads, "Threads for each execution [cores / workers]")
      ->type_name("N")
      ->check(between(1, kMaxThreadLimit));
  command
      .add_option("--max-queue", settings.max_queue, "The most requests that wait for each model")
      ->type_name("REQUESTS")
      ->check(between<std::int64_t>(1, kMaxQueueLimit));
  add_seconds(command, "--watch", options.watch, 0.05,
              "Look at the models' folders this often, and follow what changes");
  command
      .add_option_function<std::vector<std::string>>(
          "--load", [&options](const auto& names) { options.locate.only = names; },
          "Start with just these models of a repository; may be repeated")
      ->type_name("NAME")
      ->delimiter(',')
      ->allow_extra_args(false);
}

void add_hosting_options(CLI::App& command, Hosting& hosting) {
  command.option_defaults()->group("ISOLATION AND MEMORY");
  command.add_flag_function(
      "--no-isolation,!--isolation",
      [&hosting](std::int64_t given) { hosting.isolation = given <= 0; },
      "Run every model in the server's own process, which a runtime can then end");
  command
      .add_option(
          "--max-memory", hosting.max_memory,
          "The budget for the server and its runners [80% of the cgroup's or the machine's]")
      ->type_name("SIZE")
      ->transform(size_in_bytes())
      ->check([](const std::string& bytes) {
        return parse_number<std::size_t>(bytes) >= kLeastBudget ? "" : "it must be at least 64MB";
      });
  command.add_flag("--on-demand", hosting.on_demand,
                   "Load a model at its first request, and evict idle ones to make room");
}

void add_network_options(CLI::App& command, FrontendOptions& options) {
  http::ServerOptions& http = options.http;
  command.option_defaults()->group("NETWORK");
  command.add_option("--host", options.host, "The address to listen on")->type_name("ADDRESS");
  command.add_option("--http-port", http.port, "The port for HTTP; 0 takes a free one")
      ->type_name("PORT")
      ->check(between(0, 65'535));
  command.add_option("--grpc-port", options.grpc_port, "The port for gRPC; 0 takes a free one")
      ->type_name("PORT")
      ->default_str(std::to_string(kUsualGrpcPort))
      ->check(between(0, 65'535));
  command.add_flag("--no-grpc", "Serve HTTP alone");
  command
      .add_option("--max-body", http.max_body_bytes,
                  "The largest request, such as 500KB or 1GB; at most 2GB")
      ->type_name("SIZE")
      ->default_str("64MB")
      ->transform(size_in_bytes())
      ->check(between<std::size_t>(1, std::size_t{2} << 30));
  command.add_option("--max-connections", http.max_connections, "The most on each port")
      ->type_name("N")
      ->check(between(1, 1'000'000));
  add_seconds(command, "--client-timeout", http.client_timeout, 0.01,
              "How long a client may stall while sending or reading")
      ->default_str("10");
}

void add_access_options(CLI::App& command, FrontendOptions& options) {
  command.option_defaults()->group("ACCESS");
  // Bound to the optional itself, an empty key would count as none and leave the server open.
  const auto add_key = [&](const char* flag, std::optional<std::string>& key, const char* help) {
    command
        .add_option_function<std::string>(
            flag, [&key](const auto& given) { key = given; }, help)
        ->type_name("KEY");
  };
  add_key("--api-key", options.api_key, "The key that clients must send");
  add_key("--admin-key", options.admin_key,
          "The key for the repository, the probe, tables and shared memory");
  command.add_option("--tls-cert", options.tls_cert, "A PEM certificate chain, for both ports")
      ->type_name("FILE");
  command.add_option("--tls-key", options.tls_key, "Its private key")->type_name("FILE");
}

void add_data_options(CLI::App& command, ServeOptions& options) {
  storage::StorageOptions& storage = options.storage;
  command.option_defaults()->group("DATA");
  command
      .add_option_function<std::filesystem::path>(
          "--data-dir",
          [&options](const auto& folder) {
            options.storage.data_dir = folder;
            options.settings.data_dir = folder;
            options.settings.probe.root = dump_root(folder);
          },
          "Where tables, their snapshots, demotions and the probe's dumps go")
      ->type_name("DIR")
      ->default_str(storage.data_dir);
  command.add_option("--probe-config", options.probe_config, "A file of probe settings to follow")
      ->type_name("FILE")
      ->envname("ATB_DUMP_CONFIG");
  command.add_flag_function(
      "--no-table-sync,!--table-sync",
      [&storage](std::int64_t given) { storage.sync = given <= 0; },
      "Acknowledge a push before it is on the disk, or on a replica of Valkey's");
  command.add_option("--table-memory", storage.max_bytes, "The most memory for all tables")
      ->type_name("SIZE")
      ->transform(size_in_bytes());
  command.add_option("--valkey", storage.valkey, "Keep tables in this Valkey Cluster")
      ->type_name("URL");
  add_seconds(command, "--table-staleness", storage.cache_staleness, 0,
              "How old a row from Valkey may be")
      ->default_str("1");
}

void add_operation_options(CLI::App& command, ServeOptions& options) {
  command.option_defaults()->group("OPERATIONS");
  add_seconds(command, "--drain-delay", options.drain_delay, 0,
              "How long to go on serving after SIGTERM has turned readiness off")
      ->default_str("0");
  add_seconds(command, "--drain-timeout", options.drain_timeout, 0,
              "How long the requests in flight then get")
      ->default_str("30");
  static constexpr auto kFormats = std::to_array<std::string_view>({"text", "json"});
  static constexpr auto kLevels =
      std::to_array<std::string_view>({"request", "info", "warning", "error"});
  add_choice<log::Format>(command, "--log-format", options.log_format, kFormats)
      ->default_str("text");
  add_choice<log::Level>(command, "--log-level", options.log_level, kLevels)->default_str("info");
}

// Only a gRPC port that was asked for is worth failing over.
void settle_grpc_port(FrontendOptions& frontend, bool grpc) {
  if (!frontend.grpc_port) {
    frontend.grpc_port = frontend.http.port == 0 ? 0 : kUsualGrpcPort;
    frontend.grpc_required = false;
  }
  if (!grpc) frontend.grpc_port.reset();
}

Result<Exit> serve_as_told(ServeOptions options, const CLI::App& command) {
  log::configure(options.log_format, options.log_level);
  for (const std::string& name : stray_variables(command)) {
    log::warning("the variable {} is ignored: no flag has that name", name);
  }
  settle_grpc_port(options.frontend, !command.get_option("--no-grpc")->as<bool>());
  options.locate.allow_empty = options.watch || options.locate.only;
  Result<Exit> outcome = serve(options);
  if (outcome || options.log_format == log::Format::text) return outcome;
  log::error("{}", outcome.error().message);
  return Exit::unusable;
}

}  // namespace

Command add_serve(CLI::App& program) {
  const auto options = std::make_shared<ServeOptions>(home());
  CLI::App& command = *program.add_subcommand("serve", "Serve models over HTTP and gRPC");
  add_model_flags(command, options->models, options->locate);
  add_device_flags(command, options->settings);
  add_model_options(command, *options);
  add_alias_option(command, options->aliases);
  add_hosting_options(command, options->hosting);
  add_network_options(command, options->frontend);
  add_access_options(command, options->frontend);
  add_data_options(command, *options);
  add_operation_options(command, *options);
  add_text_options(command, options->settings.text);
  read_flags_from_environment(command);
  return {&command, [options, &command] { return serve_as_told(*options, command); }};
}

}  // namespace weir::cli
