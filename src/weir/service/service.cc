#include "weir/service/service.h"

#include <utility>

namespace weir {

std::string_view version() { return WEIR_VERSION; }

Result<std::vector<Source>> Service::announce(std::span<const std::filesystem::path> paths) {
  std::vector<Source> sources;
  for (const std::filesystem::path& path : paths) {
    WEIR_LET(const auto found, discover(path));
    for (const Source& source : found) WEIR_TRY(repository_.announce(source));
    sources.append_range(found);
  }
  return sources;
}

Result<ModelReport> Service::load(const Source& source) {
  return repository_.load(source).transform(&Model::report);
}

void Service::close(Time deadline) {
  ready_ = false;
  repository_.unload_all(deadline);
}

Result<Ticket> Service::infer(const ModelName& model, Request request, Completion done) {
  WEIR_LET(const Repository::Handle handle, repository_.find(model.name, model.version));
  WEIR_LET(const RequestId id, handle->submit(std::move(request), std::move(done)));
  return Ticket(handle, id);
}

Result<ModelReport> Service::report(const ModelName& model) const {
  return repository_.find(model.name, model.version).transform(&Model::report);
}

std::vector<ModelReport> Service::reports() const {
  std::vector<ModelReport> all;
  for (const Repository::Handle& model : repository_.loaded()) all.push_back(model->report());
  return all;
}

}  // namespace weir
