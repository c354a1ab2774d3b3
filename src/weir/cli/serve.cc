#include "weir/cli/serve.h"

#include <semaphore.h>
#include <sys/resource.h>

#include <csignal>

#include "weir/base/log.h"
#include "weir/base/text.h"
#include "weir/http/routes.h"
#include "weir/probe/settings_watch.h"
#include "weir/service/service.h"

namespace weir::cli {
namespace {

// The usual soft limit of 1,024 exists only for programs that call select().
void raise_descriptor_limit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

// A handler may do next to nothing, but it may post a semaphore.
sem_t g_stop_requested;

// The first SIGINT or SIGTERM after this ends wait_for_stop(). A second one kills as usual.
void catch_stop_signals() {
  sem_init(&g_stop_requested, 0, 0);
  struct sigaction action{};
  action.sa_handler = [](int) { sem_post(&g_stop_requested); };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
}

void wait_for_stop() {
  while (sem_wait(&g_stop_requested) != 0) {
  }
}

void log_text(const ModelFacts& model) {
  if (!model.text && model.text.error().code == Code::not_found) return;
  const std::string name = quote(model.id.name);
  if (!model.text) {
    log::warning("model {} takes no text: {}", name, model.text.error().message);
    return;
  }
  const TextModel& text = **model.text;
  if (!text.wiring()) {
    log::warning("model {} can only tokenize: {}", name, text.wiring().error().message);
    return;
  }
  std::string_view routes = text.suits(Task::rerank) ? "/rerank and /predict" : "/predict";
  if (text.suits(Task::embed)) routes = "/v1/embeddings and /embed";
  log::info("model {} takes text at {}, and {} it past {} tokens", name, routes,
            text.recipe().truncate ? "cuts" : "refuses", text.recipe().max_length);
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
    const Verdict& verdict = model->findings.verdict;
    const std::string settings =
        source.settings_file ? " with " + source.settings_file->string() : "";
    log::info("model {} loaded in {:.1f} s{}; batching is {}: {}", quote(source.id.name),
              to_seconds(Clock::now() - start), settings, to_string(verdict.mode), verdict.reason);
    log_text(model->facts);
  }
  return serving;
}

}  // namespace

Result<Exit> serve(const ServeOptions& options) {
  raise_descriptor_limit();
  std::signal(SIGPIPE, SIG_IGN);  // A closed log must not end the server.
  std::signal(SIGINT, SIG_DFL);   // A script starts background jobs with it ignored.
  Service service(options.settings, options.home);
  // Listening first reports a taken port at once, and answers liveness probes during a long load.
  WEIR_LET(const auto server,
           http::Server::start(options.http,
                               http::make_routes(service, {}, options.http.max_body_bytes)));

  WEIR_LET(const auto sources, service.announce(options.models, options.locate));
  const std::size_t serving = load_all(service, sources);
  if (serving == 0 && !sources.empty()) return invalid("no model could be loaded");
  std::optional<SettingsWatch> watch;
  if (options.probe_config) {
    watch.emplace(*options.probe_config, std::bind_front(&Service::configure_probes, &service));
  }
  catch_stop_signals();
  service.open();
  log::info("serving {} model{} at {}", serving, serving == 1 ? "" : "s", server->url());

  wait_for_stop();
  log::info("stopping, once the requests in flight have finished");
  service.close(Clock::now() + kGrace);
  server->drain(Clock::now() + http::kSendingGrace);
  return Exit::fine;
}

}  // namespace weir::cli
