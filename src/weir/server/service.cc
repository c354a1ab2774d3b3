#include "weir/server/service.h"

#include <algorithm>
#include <utility>

#include "weir/base/cpu.h"
#include "weir/base/sleep.h"
#include "weir/base/text.h"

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

Service::Service(const Settings& defaults, const std::filesystem::path& home)
    : tables_(defaults.tables),
      repository_(defaults, home),
      text_desk_(static_cast<std::size_t>(defaults.max_queue)),
      changes_("weir-load", 1, kMaxWaitingChanges) {}

Result<std::vector<Source>> Service::announce(std::span<const std::string> models,
                                              const LocateOptions& options,
                                              const Aliases& aliases) {
  WEIR_LET(std::vector<Source> sources, repository_.announce(models, options, aliases));
  announced_ = true;
  return sources;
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
  text_desk_.close(deadline);
  repository_.close(deadline);
  changes_.close(deadline);
}

Status Service::check_room(const ModelName& model) {
  WEIR_LET(const Served served, find(model));
  const SharedModel queued = served.handle->model();
  return queued ? queued->check_room() : Status();
}

Result<RequestHandle> Service::infer(const ModelName& model, Request request, Completion done) {
  WEIR_LET(const Served served, find(model));
  if (closed_) return fail(Code::unavailable, "model {}: it is being unloaded", quote(model.name));
  if (served.view->name != model.name) {
    done = [name = served.view->name, done = std::move(done)](Result<Reply> reply) mutable {
      if (reply) reply->aliased_model = std::move(name);
      done(std::move(reply));
    };
  }
  return served.handle->submit(std::move(request), std::move(done));
}

Result<RequestHandle> Service::run_text(const TextModelName& model, TextRequest request,
                                        TextCompletion done) {
  WEIR_LET(const SharedModel found, find_text(model, request.task));
  return text_desk_.run(found, std::move(request), std::move(done));
}

Result<RequestHandle> Service::tokenize(const TextModelName& model, TokenizeRequest request,
                                        TokenizeCompletion done) {
  WEIR_LET(const SharedModel found, find_text(model, std::nullopt));
  return text_desk_.tokenize(found, std::move(request), std::move(done));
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

Result<SharedView> Service::view(const ModelName& model) const {
  WEIR_LET(const Served served, find(model));
  return served.view;
}

std::vector<SharedView> Service::views() const {
  std::vector<SharedView> all;
  for (const Served& served : repository_.registry().newest()) all.push_back(served.view);
  return all;
}

Result<ModelReport> Service::report(const ModelName& model) const {
  WEIR_LET(const Served served, find(model));
  return served.handle->report();
}

Result<ModelReport> Service::text_report(const TextModelName& model) const {
  return find_text(model, std::nullopt).transform(&Model::report);
}

std::vector<ModelReport> Service::reports() const {
  return reports_of(repository_.registry().all());
}

Result<std::vector<ModelReport>> Service::reports(const ModelName& model) const {
  WEIR_LET(const Served served, find(model));
  return reports_of(model.version ? std::vector{served}
                                  : repository_.registry().versions(served.view->name));
}

std::vector<std::string> Service::text_names() const {
  std::vector<std::string> names = repository_.registry().names();
  std::erase_if(names, [&](const std::string& name) { return !find_text(name, std::nullopt); });
  return names;
}

Status Service::configure_probe(const ModelName& model, const ProbeSettings& settings) {
  WEIR_LET(const SharedModel found, this->model(model));
  found->prober().configure(settings);
  return {};
}

void Service::configure_probes(const ProbeSettings& settings) {
  repository_.configure_probes(settings);
}

Result<ProbeReport> Service::probe_report(const ModelName& model) const {
  WEIR_LET(const SharedModel found, this->model(model));
  return found->prober().report();
}

Result<Served> Service::find(const ModelName& model) const {
  if (!announced_) return fail(Code::unavailable, "the server is still fetching its models");
  return repository_.registry().resolve(model.name, model.version);
}

Result<std::shared_ptr<Model>> Service::model(const ModelName& name) const {
  WEIR_LET(const Served served, find(name));
  if (SharedModel found = served.handle->model()) return found;
  return fail(Code::unsupported, "model {} is an ensemble; look into the models of its steps",
              quote(name.name));
}

// [OWNER/]NAME[:VERSION], unless a model or an alias is called all of that.
Result<Served> Service::find_spelled(const std::string& spelling) const {
  const auto known = [&](const std::string& name) { return repository_.registry().knows(name); };
  if (known(spelling)) return find({spelling});
  const auto [name, version] = split_version(spelling);
  const std::string bare = name.substr(name.rfind('/') + 1);
  if (known(name) || !known(bare)) return find({name, version});
  WEIR_LET(Served served, find({bare, version}));
  // A folder has no owner to compare. On the hub, another owner's is another model.
  const SharedModel found = served.handle->model();
  const std::string source = found ? found->facts().id.repository : "";
  if (source.empty() || equal_ignoring_case(source, name)) return served;
  return fail(Code::not_found, "there is no model {}; {} is {}", quote(name), quote(bare),
              quote(source));
}

Result<Service::SharedModel> Service::find_text(const TextModelName& model,
                                                std::optional<Task> task) const {
  if (model && !model->empty()) {
    WEIR_LET(const Served served, find_spelled(*model));
    SharedModel found = served.handle->model();
    if (!found) return invalid("model {} takes no text: it is an ensemble", quote(*model));
    WEIR_TRY(takes_text(*found, task));
    return found;
  }
  if (!opened_ || closed_) return fail(Code::unavailable, "the server is starting or stopping");
  std::vector<SharedModel> models;
  for (const Served& served : repository_.registry().newest()) {
    if (SharedModel found = served.handle->model()) models.push_back(std::move(found));
  }
  auto only = only_text_model(models, task);
  const auto suits = [&](const SharedModel& each) { return takes_text(*each, task).has_value(); };
  if (only || std::ranges::any_of(models, suits)) return only;
  // The one that was meant may be out of service.
  for (const std::string& name : repository_.registry().names()) {
    const auto served = find({name});
    if (!served && served.error().code == Code::unavailable) return std::unexpected(served.error());
  }
  return only;
}

}  // namespace weir
