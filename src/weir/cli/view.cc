#include <CLI/CLI.hpp>
#include <csignal>
#include <filesystem>
#include <memory>

#include "weir/base/log.h"
#include "weir/cli/command.h"
#include "weir/cli/model_flags.h"
#include "weir/probe/viewer/dumps.h"
#include "weir/server/http/routes.h"
#include "weir/server/http/server.h"

namespace weir::cli {
namespace {

struct ViewFlags {
  std::vector<std::filesystem::path> dumps;
  http::ServerOptions http{.port = 0};
};

Status require_dump(const std::filesystem::path& path) {
  std::error_code error;
  if (!std::filesystem::exists(path, error)) {
    return fail(Code::not_found, "there is no file or folder {}", path.string());
  }
  const viewer::Dumps dumps({path});
  const auto entries = dumps.list();
  if (entries.empty()) {
    return fail(Code::not_found, "{} holds no finished execution of a dump", path.string());
  }
  WEIR_TRY(dumps.open(entries.front().name));
  return {};
}

Result<Exit> view_dumps(const ViewFlags& flags) {
  for (const auto& dump : flags.dumps) WEIR_TRY(require_dump(dump));
  std::signal(SIGPIPE, SIG_IGN);
  auto router =
      http::make_router(http::view_routes(home(), flags.dumps), {}, flags.http.max_body_bytes);
  WEIR_LET(const auto server, http::Server::start(flags.http, std::move(router)));
  catch_stop_signals();
  log::info("serving the console at {}", server->url());
  wait_for_stop();
  server->wind_down();
  server->drain(Clock::now() + kGrace);
  return Exit::fine;
}

}  // namespace

Command add_view(CLI::App& program) {
  const auto flags = std::make_shared<ViewFlags>();
  CLI::App* command = program.add_subcommand("view", "Look at dumps in a browser");
  command->add_option("DUMP", flags->dumps, "A dump or a tensor file, and one to hold against it")
      ->type_name("")
      ->expected(1, 2)
      ->required();
  command->add_option("--http-port", flags->http.port, "On this machine; by default, any free one")
      ->type_name("PORT");
  return {command, [flags] { return view_dumps(*flags); }};
}

}  // namespace weir::cli
