#include "weir/server/http/routes.h"

#include <utility>

#include "weir/base/file.h"
#include "weir/base/json.h"
#include "weir/server/console_json.h"
#include "weir/server/http/console_offload.h"

namespace weir::http {
namespace {

Route console_mode_route(std::string_view mode) {
  return {"GET", "/weir/console", Role::anyone,
          [mode](Visit& visit) { return visit.send(dump({{"mode", mode}})); }};
}

Status get_labels(Service& service, Visit& visit) {
  WEIR_LET(const SharedView view, service.view(visit.model));
  return visit.send(labels_json(*view));
}

Status get_timeline(Service& service, Visit& visit) {
  return visit.send(timeline_json(service, visit.model));
}

Status get_model_list(Service& service, Visit& visit) {
  return visit.send(model_list_json(service));
}

Status get_graph(Service& service, Visit& visit) {
  return visit.send(graph_json(service, visit.model));
}

Status get_model_file(Service& service, Visit& visit) {
  WEIR_LET(const SharedView view, service.view(visit.model));
  if (view->file.empty()) return fail(Code::unsupported, "an ensemble has no model file");
  std::error_code error;
  const std::size_t size = std::filesystem::file_size(view->file, error);
  if (!error) WEIR_TRY(hold_download(visit, size));
  WEIR_LET(std::string bytes, read_file(view->file, kMaxDownloadBytes));
  if (stamp_file(view->file) != view->file_stamp) {
    return invalid("the model's file has changed since it was loaded, so it is not what serves");
  }
  visit.exchange->respond({.body = std::move(bytes), .content_type = "application/octet-stream"});
  return {};
}

}  // namespace

Routes console_routes(Service& service, const ConsoleOptions& options) {
  Routes routes = {
      console_mode_route("serve"),
      {"GET", "/weir/models", Role::user, offloaded(on(service, get_model_list))},
      {"GET", "/weir/models/{model}/labels", Role::user, offloaded(on(service, get_labels))},
      {"GET", "/weir/models/{model}/timeline", Role::admin, offloaded(on(service, get_timeline))},
      {"GET", "/weir/models/{model}/graph", Role::admin, offloaded(on(service, get_graph))},
      {"GET", "/weir/models/{model}/file", Role::admin, offloaded(on(service, get_model_file))},
      {"GET", "/weir/results", Role::admin,
       offloaded([list = options.results](Visit& visit) { return visit.send(list()); })},
  };
  routes.append_range(dump_routes({options.dumps / "atb_dump_data"}));
  routes.append_range(console_file_routes(options.home));
  return routes;
}

Routes view_routes(const std::filesystem::path& home, std::vector<std::filesystem::path> dumps) {
  Routes routes = dump_routes(std::move(dumps));
  routes.push_back(console_mode_route("view"));
  routes.append_range(console_file_routes(home));
  return routes;
}

}  // namespace weir::http
