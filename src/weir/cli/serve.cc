#include "weir/cli/serve.h"

#include <sys/resource.h>

#include <csignal>
#include <thread>

#include "weir/base/log.h"
#include "weir/base/memory/budget.h"
#include "weir/base/text.h"
#include "weir/bench/results/run_file.h"
#include "weir/cli/command.h"
#include "weir/probe/settings_watch.h"
#include "weir/server/service.h"
#include "weir/tasks/image/image_processor.h"
#include "weir/tasks/text/text_log.h"

namespace weir::cli {
namespace {

// The usual soft limit of 1,024 exists only for programs that call select().
void raise_descriptor_limit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

// Returns how many of the models serve. One that fails does not hold back the rest.
std::size_t load_all(Service& service, std::span<const Source> sources) {
  std::size_t serving = 0;
  for (const Source& source : sources) {
    const Time start = Clock::now();
    const auto model = service.load(source);
    if (!model) {
      log::error("{}", model.error().message);
      continue;
    }
    ++serving;
    const std::string settings =
        source.settings_file ? " with " + source.settings_file->string() : "";
    log::info("model {} loaded in {:.1f} s{}; {}", quote(source.id.name),
              to_seconds(Clock::now() - start), settings, model->summary());
    log_text(source.id.name, model->text);
    log_images(source.id.name, model->images);
  }
  return serving;
}

}  // namespace

Result<Exit> serve(const ServeOptions& options) {
  raise_descriptor_limit();
  std::signal(SIGPIPE, SIG_IGN);  // A closed log must not end the server.
  std::signal(SIGINT, SIG_DFL);   // A script starts background jobs with it ignored.
  std::signal(SIGCHLD, SIG_DFL);  // Or nothing would tell what a runner died of.
  Settings settings = options.settings;
  WEIR_LET(settings.tables, storage::open_tables(options.storage));
  Hosting hosting = options.hosting;
  hosting.max_memory = hosting.max_memory.value_or(memory::default_limit());
  Service service(settings, options.home, hosting);
  FrontendOptions ports = options.frontend;
  ports.console = {
      .home = options.home, .dumps = settings.probe.root, .results = results::latest_json};
  // Listening first reports a taken port at once, and answers liveness probes during a long load.
  WEIR_LET(Frontend frontend, Frontend::start(std::move(ports), service));

  WEIR_LET(const auto sources, service.announce(options.models, options.locate, options.aliases));
  service.read_tables();
  const std::size_t serving = load_all(service, sources);
  if (serving == 0 && !sources.empty() && !options.watch) {
    return invalid("no model could be loaded");
  }
  std::optional<SettingsWatch> watch;
  if (options.probe_config) {
    watch.emplace(*options.probe_config, std::bind_front(&Service::configure_probes, &service));
  }
  if (options.watch) service.watch(*options.watch);
  catch_stop_signals();
  service.open();
  if (const auto address = frontend.grpc_address()) log::info("gRPC at {}", *address);
  const std::size_t offered = hosting.on_demand ? service.index(false).size() : serving;
  log::info("serving {} model{}{} at {}", offered, offered == 1 ? "" : "s",
            hosting.on_demand ? " on demand" : "", frontend.url());

  wait_for_stop();
  log::info("stopping, once the requests in flight have finished");
  frontend.withdraw();
  std::this_thread::sleep_for(options.drain_delay);
  frontend.stop(Clock::now() + options.drain_timeout);
  return Exit::fine;
}

}  // namespace weir::cli
