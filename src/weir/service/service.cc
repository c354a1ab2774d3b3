#include "weir/service/service.h"

#include <utility>

namespace weir {

std::string_view version() { return WEIR_VERSION; }

Service::Service(const Settings& defaults, const std::filesystem::path& home)
    : tables_(defaults.tables),
      repository_(defaults, home),
      text_desk_(static_cast<std::size_t>(defaults.max_queue)) {}

Result<std::vector<Source>> Service::announce(std::span<const std::string> models,
                                              const LocateOptions& options) {
  std::vector<Source> sources;
  for (const std::string& model : models) {
    WEIR_LET(const auto found, locate(model, options));
    for (const Source& source : found) WEIR_TRY(repository_.announce(source));
    sources.append_range(found);
  }
  announced_ = true;
  return sources;
}

Result<ModelReport> Service::load(const Source& source, const std::stop_token& stop) {
  return repository_.load(source, stop).transform(&Model::report);
}

void Service::close(Time deadline) {
  ready_ = false;
  text_desk_.close(deadline);
  repository_.unload_all(deadline);
}

Result<Ticket> Service::infer(const ModelName& model, Request request, Completion done) {
  WEIR_LET(const Repository::Handle handle, find(model));
  WEIR_LET(const RequestId id, handle->submit(std::move(request), std::move(done)));
  return Ticket(handle, id);
}

Result<Ticket> Service::run_text(const TextModelName& model, TextRequest request,
                                 TextCompletion done) {
  WEIR_LET(const Repository::Handle handle, find_text(model, request.task));
  return text_desk_.run(handle, std::move(request), std::move(done));
}

Result<Ticket> Service::tokenize(const TextModelName& model, TokenizeRequest request,
                                 TokenizeCompletion done) {
  WEIR_LET(const Repository::Handle handle, find_text(model, std::nullopt));
  return text_desk_.tokenize(handle, std::move(request), std::move(done));
}

Result<ModelReport> Service::report(const ModelName& model) const {
  return find(model).transform(&Model::report);
}

Result<ModelReport> Service::text_report(const TextModelName& model) const {
  return find_text(model, std::nullopt).transform(&Model::report);
}

std::vector<ModelReport> Service::reports() const {
  std::vector<ModelReport> all;
  for (const Repository::Handle& model : repository_.loaded()) all.push_back(model->report());
  return all;
}

Status Service::configure_probe(const ModelName& model, const ProbeSettings& settings) {
  WEIR_LET(const Repository::Handle handle, find(model));
  handle->prober().configure(settings);
  return {};
}

void Service::configure_probes(const ProbeSettings& settings) {
  for (const Repository::Handle& model : repository_.loaded()) model->prober().configure(settings);
}

Result<ProbeReport> Service::probe_report(const ModelName& model) const {
  WEIR_LET(const Repository::Handle handle, find(model));
  return handle->prober().report();
}

Result<Repository::Handle> Service::find(const ModelName& model) const {
  if (!announced_) return fail(Code::unavailable, "the server is still fetching its models");
  return repository_.find(model.name, model.version);
}

// Clients of OpenAI's protocol must send some name, and many can't be told which. So a name that is
// not served stands for the only model that could be meant.
Result<Repository::Handle> Service::find_text(const TextModelName& model,
                                              std::optional<Task> task) const {
  if (model) {
    // A hub model may be named with its owner.
    auto found = find({model->substr(model->rfind('/') + 1)});
    if (found) WEIR_TRY(takes_text(**found, task));
    if (found || found.error().code != Code::not_found) return found;
  }
  if (!ready_) return fail(Code::unavailable, "the server is starting or stopping");
  return only_text_model(repository_.loaded(), task);
}

}  // namespace weir
