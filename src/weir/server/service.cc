#include "weir/server/service.h"

#include <algorithm>
#include <utility>

#include "weir/base/cpu.h"
#include "weir/base/log.h"
#include "weir/base/memory/budget.h"
#include "weir/base/sleep.h"
#include "weir/base/text.h"
#include "weir/repository/triton/full_config.h"

namespace weir {
namespace {

constexpr std::size_t kMaxWaitingChanges = 256;

std::vector<ModelReport> reports_of(std::span<const Served> versions) {
  std::vector<ModelReport> reports;
  for (const Served& served : versions) reports.push_back(served.handle->report());
  return reports;
}

}  // namespace

std::string_view version() { return WEIR_VERSION; }

Service::Service(const Settings& defaults, const std::filesystem::path& home,
                 const Hosting& hosting)
    : hosting_(hosting),
      keeper_(hosting.scope),
      tables_(defaults.tables),
      repository_(defaults, home, hosting),
      changes_("weir-load", 1, kMaxWaitingChanges) {
  if (!hosting.max_memory) return;
  memory::set_limit(*hosting.max_memory);
  memory::set_weights_evictable(hosting.on_demand);
}

Service::~Service() {
  closing_.request_stop();
  if (hosting_.max_memory == memory::limit()) memory::set_limit(memory::kUnlimited);
}

Result<std::vector<Source>> Service::announce(std::span<const std::string> models,
                                              const LocateOptions& options,
                                              const Aliases& aliases) {
  WEIR_LET(std::vector<Source> sources, repository_.announce(models, options, aliases));
  announced_ = true;
  return sources;
}

void Service::read_tables() {
  // Another server may have the folder, and this one no use for it.
  if (const auto listed = tables_->list(); !listed) {
    log::warning("the tables are not open: {}", listed.error().message);
  }
}

Result<ModelReport> Service::load(const Source& source, const std::stop_token& stop) {
  WEIR_TRY(repository_.load(source, stop));
  return report({source.id.name});
}

void Service::watch(Duration period) {
  watcher_ = std::jthread([this, period, stop = closing_.get_token()] {
    name_this_thread("weir-watch");
    while (sleep_unless_stopped(period, stop)) repository_.poll(stop);
  });
}

void Service::close(Time deadline) {
  ready_ = false;
  closed_ = true;
  closing_.request_stop();
  repository_.close(deadline);
  changes_.close(deadline);
}

Result<RequestHandle> Service::infer(const ModelName& model, Request request, Completion done) {
  WEIR_LET(const Served served, resolve(model));
  if (served.view->name != model.name) {
    done = [name = served.view->name, done = std::move(done)](Result<Reply> reply) mutable {
      if (reply) reply->aliased_model = std::move(name);
      done(std::move(reply));
    };
  }
  return submit(*served.handle, std::move(request), std::move(done));
}

Result<RequestHandle> Service::submit(Servable& servable, Request request, Completion done) const {
  if (closed_) return std::unexpected(servable.named({Code::unavailable, "it is being unloaded"}));
  // Ignoring it would give the client something other than it asked for.
  if (request.sequence && !servable.view().takes_sequences) {
    return std::unexpected(servable.named({Code::unsupported,
                                           "the parameter \"sequence_id\" is not supported, "
                                           "since it has no sequence_batching or `state`"}));
  }
  return servable.submit(std::move(request), std::move(done));
}

Status Service::request_load(std::string name, std::span<const std::string> parameters,
                             StatusCompletion done) {
  for (const std::string& parameter : parameters) {
    if (parameter != "config" && !parameter.starts_with("file:")) continue;
    return fail(Code::unsupported,
                "the load parameter {} is not supported: Weir loads only what is in the repository",
                quote(parameter));
  }
  return change([this, name = std::move(name), done = std::move(done)](auto&) mutable {
    if (closed_) return done(fail(Code::unavailable, "the server is stopping"));
    done(repository_.reload(name, closing_.get_token()).transform_error([](Error error) {
      // Asking again will not help until the files change.
      if (error.code == Code::unavailable) error.code = Code::invalid;
      return error;
    }));
  });
}

Status Service::request_unload(std::string name, bool with_steps, StatusCompletion done) {
  return change([this, name = std::move(name), with_steps, done = std::move(done)](auto&) mutable {
    repository_.unload(name, with_steps);
    done({});
  });
}

Status Service::change(ThreadPool::Task task) {
  if (!announced_ || closed_) return fail(Code::unavailable, "the server is starting or stopping");
  return changes_.submit(std::move(task));
}

std::vector<IndexEntry> Service::index(bool only_ready) const {
  std::vector<IndexEntry> entries = repository_.index();
  std::erase_if(entries, [&](const IndexEntry& entry) {
    return only_ready && entry.state != IndexEntry::State::ready;
  });
  return entries;
}

Status Service::ready(const ModelName& model) const {
  const auto name = on_demand() ? repository_.registry().model_called(model.name) : std::nullopt;
  if (name && repository_.registry().awaits_load(*name)) return {};
  WEIR_LET(const Served served, resolve(model));
  return served.handle->ready();
}

Result<SharedView> Service::view(const ModelName& model) const {
  WEIR_LET(const Served served, resolve(model));
  return served.view;
}

std::vector<SharedView> Service::views() const {
  std::vector<SharedView> all;
  for (const Served& served : repository_.registry().newest()) all.push_back(served.view);
  return all;
}

Result<ModelReport> Service::report(const ModelName& model) const {
  WEIR_LET(const Served served, resolve(model));
  return served.handle->report();
}

Result<inference::ModelConfig> Service::triton_config(const ModelName& model) const {
  WEIR_LET(const Served served, resolve(model));
  return triton::full_config(served.handle->report(), served.config.get());
}

std::vector<ModelReport> Service::reports() const {
  return reports_of(repository_.registry().all());
}

Result<std::vector<ModelReport>> Service::reports(const ModelName& model) const {
  WEIR_LET(const Served served, resolve(model));
  return reports_of(model.version ? std::vector{served}
                                  : repository_.registry().versions(served.view->name));
}

Status Service::configure_probe(const ModelName& model, const ProbeSettings& settings) {
  WEIR_LET(const ServableHandle found, find(model));
  return found->prober().transform([&](Prober* prober) { prober->configure(settings); });
}

void Service::configure_probes(const ProbeSettings& settings) {
  repository_.configure_probes(settings);
}

Result<ProbeReport> Service::probe_report(const ModelName& model) const {
  WEIR_LET(const ServableHandle found, find(model));
  return found->prober().transform(&Prober::report);
}

Result<Served> Service::resolve(const ModelName& model) const {
  if (!announced_) return fail(Code::unavailable, "the server is still fetching its models");
  return repository_.registry().resolve(model.name, model.version);
}

Result<ServableHandle> Service::find(const ModelName& model) const {
  WEIR_LET(Served served, resolve(model));
  return std::move(served.handle);
}

}  // namespace weir
