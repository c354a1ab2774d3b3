#include "weir/server/service.h"

#include <algorithm>
#include <utility>

#include "weir/base/cpu.h"
#include "weir/base/log.h"
#include "weir/base/memory/budget.h"
#include "weir/base/sleep.h"
#include "weir/base/text.h"
#include "weir/repository/triton/full_config.h"
#include "weir/tasks/text/text_processor.h"

namespace weir {
namespace {

constexpr std::size_t kMaxWaitingChanges = 256;

std::vector<ModelReport> reports_of(std::span<const Served> versions) {
  std::vector<ModelReport> reports;
  for (const Served& served : versions) reports.push_back(served.handle->report());
  return reports;
}

template <typename TaskReply>
Completion unwrapping(std::move_only_function<void(Result<TaskReply>)> done) {
  return [done = std::move(done)](Result<Reply> reply) mutable {
    done(std::move(reply).transform(
        [](Reply made) { return std::any_cast<TaskReply>(std::move(made.task)); }));
  };
}

// Fails, naming the model, unless it takes text and, if one is given, suits `task`.
Status takes_text(const Servable& model, std::optional<Task> task) {
  const auto text = model.text();
  if (!text) {
    return invalid("model {} takes no text: {}", quote(model.view().name), text.error().message);
  }
  if (!task) return {};
  return (*text)->suits(*task).transform_error(std::bind_front(&Servable::named, &model));
}

}  // namespace

std::string_view version() { return WEIR_VERSION; }

Service::Service(const Settings& defaults, const std::filesystem::path& home, Hosting hosting)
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

Result<RequestHandle> Service::run_text(const TextModelName& model, TextRequest texts,
                                        Request options, TextCompletion done) {
  WEIR_LET(const ServableHandle found, find_text(model, texts.task));
  options.task = std::move(texts);
  return submit(*found, std::move(options), unwrapping(std::move(done)));
}

Result<RequestHandle> Service::tokenize(const TextModelName& model, TokenizeRequest texts,
                                        Request options, TokenizeCompletion done) {
  WEIR_LET(const ServableHandle found, find_text(model, std::nullopt));
  options.task = std::move(texts);
  return submit(*found, std::move(options), unwrapping(std::move(done)));
}

Result<RequestHandle> Service::submit(Servable& servable, Request request, Completion done) const {
  if (closed_) return std::unexpected(servable.named({Code::unavailable, "it is being unloaded"}));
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

std::vector<std::string> Service::text_names() const {
  std::vector<std::string> names = repository_.registry().names();
  const auto offered = repository_.offered();
  std::erase_if(names, [&](const std::string& name) {
    const auto model = offered.find(repository_.registry().model_called(name).value_or(name));
    if (model == offered.end() || find({name})) return !find_text(name, std::nullopt);
    return !model->second.text || !ready({name});
  });
  return names;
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

// [OWNER/]NAME[:VERSION], unless a model or an alias is called all of that.
ModelName Service::read_spelling(const std::string& spelling) const {
  const auto known = [&](const std::string& name) { return repository_.registry().knows(name); };
  if (known(spelling)) return {spelling};
  const auto [name, version] = split_version(spelling);
  const std::string bare = name.substr(name.rfind('/') + 1);
  return {known(name) || !known(bare) ? name : bare, version};
}

Result<Served> Service::resolve_spelled(const std::string& spelling) const {
  const ModelName model = read_spelling(spelling);
  WEIR_LET(Served served, resolve(model));
  const std::string name = split_version(spelling).name;
  if (model.name == spelling || model.name == name) return served;
  // A folder has no owner to compare. On the hub, another owner's is another model.
  const std::string& source = served.view->repository;
  if (source.empty() || equal_ignoring_case(source, name)) return served;
  return fail(Code::not_found, "there is no model {}; {} is {}", quote(name), quote(model.name),
              quote(source));
}

Result<ServableHandle> Service::find_text(const TextModelName& model,
                                          std::optional<Task> task) const {
  if (model && !model->empty()) {
    WEIR_LET(const Served served, resolve_spelled(*model));
    WEIR_TRY(takes_text(*served.handle, std::nullopt));
    return served.handle;
  }
  if (!opened_ || closed_) return fail(Code::unavailable, "the server is starting or stopping");
  const std::vector<Served> all = repository_.registry().newest();
  std::vector<Served> able = all;
  std::erase_if(able, [&](const Served& served) { return !takes_text(*served.handle, task); });
  if (able.size() == 1) return able.front().handle;
  if (able.size() > 1) {
    return invalid("\"model\" must be one of: {}",
                   comma_list(able, [](const Served& served) { return quote(served.view->name); }));
  }
  // The one that was meant may be out of service.
  for (const std::string& name : repository_.registry().names()) {
    const auto served = resolve({name});
    if (!served && served.error().code == Code::unavailable) return std::unexpected(served.error());
  }
  if (all.empty()) return fail(Code::not_found, "no model is being served");
  // The reason of one that has a tokenizer is the likelier to help.
  const auto nearest = std::ranges::max_element(all, {}, [](const Served& served) {
    return std::pair(served.handle->text().has_value(), !served.view->file.empty());
  });
  return std::unexpected(takes_text(*nearest->handle, task).error());
}

}  // namespace weir
