// Which model a request needs loaded, where models load on demand.

#include <ranges>

#include "weir/base/text.h"
#include "weir/server/service.h"

namespace weir {
namespace {

std::vector<std::string> offered_as(const Repository& repository,
                                    bool Repository::Offered::* kind) {
  std::vector<std::string> names;
  for (const auto& [name, offered] : repository.offered()) {
    if (kind == nullptr || offered.*kind) names.push_back(name);
  }
  return names;
}

}  // namespace

Result<Pin> Service::pin(const std::string& model) {
  if (!announced_) return fail(Code::unavailable, "the server is still fetching its models");
  const auto name = repository_.registry().model_called(model);
  if (!name) return std::unexpected(resolve({model}).error());
  return repository_.demand()->pin(*name);
}

void Service::wait_for(const std::string& model, PinCompletion done) {
  const std::string name = repository_.registry().model_called(model).value_or(model);
  repository_.demand()->wait_for(name, std::move(done));
}

// Which of them happen to be loaded must not decide who answers.
Result<std::string> Service::wanted_for_task(const TaskModelName& model) const {
  if (model && !model->empty()) return read_spelling(*model).name;
  const auto names = offered_as(repository_, &Repository::Offered::task);
  if (names.size() == 1) return names.front();
  if (names.empty()) return fail(Code::not_found, "no model has a tokenizer, or takes images");
  return invalid("\"model\" must be one of: {}", comma_list(names, quote));
}

Result<std::string> Service::wanted_for_paddle() const {
  auto names = offered_as(repository_, nullptr);
  if (names.size() > 1) names = offered_as(repository_, &Repository::Offered::paddle);
  if (names.size() == 1) return names.front();
  return invalid(
      "a Paddle request names no model; with --on-demand, serve one model, or give just one a "
      "serving_server_conf.prototxt");
}

}  // namespace weir
