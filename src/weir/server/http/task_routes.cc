#include "weir/server/http/routes.h"

#include "weir/server/http/on_demand.h"
#include "weir/server/http/preview.h"
#include "weir/server/http/task_fields.h"
#include "weir/server/report_json.h"
#include "weir/tasks/image/image_processor.h"
#include "weir/tasks/text/text_processor.h"

namespace weir::http {
namespace {

struct TaskRoute {
  std::string_view pattern;
  std::optional<Task> task;  // Unless the body or the model decides it.
  TaskDecoder decode;
  Response (*refuse)(const Error&);
};

constexpr auto kTaskRoutes = std::to_array<TaskRoute>({
    {"/v1/embeddings", Task::embed, decode_embeddings, openai_error},
    {"/embeddings", Task::embed, decode_embeddings, openai_error},  // For a base URL without /v1.
    {"/embed", Task::embed, decode_embed, tei_error},
    {"/rerank", Task::rerank, decode_rerank, tei_error},
    {"/predict", Task::predict, decode_predict, tei_error},
    {"/", std::nullopt, decode_pipeline, tei_error},
    {"/embed_all", Task::embed_tokens, decode_embed_all, tei_error},
    {"/embed_sparse", Task::embed_sparse, decode_embed_sparse, tei_error},
    {"/similarity", Task::embed, decode_similarity, tei_error},
    {"/tokenize", Task::tokenize, decode_tokenize, tei_error},
    {"/decode", Task::decode, decode_token_ids, tei_error},
    {"/pipeline/feature-extraction", Task::embed, decode_embed, tei_error},
    {"/pipeline/sentence-similarity", Task::embed, decode_similarity, tei_error},
    {"/v1/rerank", Task::rerank, decode_rerank_v1, cohere_error},
    {"/v2/rerank", Task::rerank, decode_rerank_v2, cohere_error},
    {"/v1/embed", Task::embed, decode_embed_v1, cohere_error},
    {"/v2/embed", Task::embed, decode_embed_v2, cohere_error},
});

// The path wins, since many clients must put some name in the body.
TaskModelName addressee_of(const Visit& visit) {
  if (visit.base_model) return visit.base_model;
  return model_named_in(visit.request.body).or_else([&] { return visit.query("model"); });
}

Result<Task> usual_task_of(const Service& service, const TaskModelName& name, bool images) {
  WEIR_LET(const ServableHandle model, service.find_for(name, {.images = images}));
  if (images) {
    return model->images().transform([](const auto& processor) { return processor->usual_task(); });
  }
  WEIR_LET(const auto text, model->text());
  if (!text->wiring()) return std::unexpected(model->named(text->suits(Task::embed).error()));
  return text->usual_task();
}

// Leaves a large body undecoded if its model has no room, and counts a bad one against its model.
Result<TaskCall> receive(const Service& service, const Visit& visit, const TaskRoute& route,
                         const TaskModelName& name) {
  const std::string& body = visit.request.body;
  const auto addressee = [&] { return service.find_for(name, {route.task}).value_or(nullptr); };
  if (const ServableHandle model = body.size() > kInlineBodyBytes ? addressee() : nullptr) {
    WEIR_TRY(check_room(*model, body));
  }
  Result<TaskCall> call =
      route.decode({visit.request, visit.record->id, [&] { return service.expects_images(name); },
                    [&](bool images) { return usual_task_of(service, name, images); }});
  if (!call) {
    if (const ServableHandle model = addressee()) model->count_failure();
    return call;
  }
  if (call->options.probe) WEIR_TRY(visit.allow(Role::admin));
  if (const auto model =
          service.find_for(name, {call->request.task, !call->request.images.empty()})) {
    visit.record->model = (*model)->view().name;
  }
  visit.record->attach(call->options);
  visit.exchange->release();
  WEIR_TRY(visit.exchange->hold(call->repeated_bytes));
  return call;
}

Status start_task(Service& service, const TaskRoute& route, Visit& visit) {
  const TaskModelName name = addressee_of(visit);
  WEIR_LET(TaskCall call, receive(service, visit, route, name));
  auto done = [exchange = visit.exchange, refuse = route.refuse, write = std::move(call.write),
               repeated = call.repeated_bytes](Result<TaskReply> reply) mutable {
    const std::size_t elements = reply ? reply->elements() : 0;
    if (reply) {
      const Status held =
          exchange->hold_reply((elements * (sizeof(float) + kJsonNumberBytes)) + repeated);
      if (!held) reply = std::unexpected(held.error());
    }
    const bool small = !reply || (elements <= kInlineElements && repeated == 0);
    exchange->run(small, [=, write = std::move(write), reply = std::move(reply)] {
      if (!reply) return exchange->respond(refuse(reply.error()));
      Response response{.model = reply->model, .model_version = reply->version};
      write(*reply, response.body);
      exchange->respond(std::move(response));
    });
  };
  WEIR_LET(RequestHandle handle, service.run_task(name, std::move(call.request),
                                                  std::move(call.options), std::move(done)));
  visit.exchange->on_hangup(std::bind_front(&RequestHandle::cancel, std::move(handle)));
  return {};
}

Status get_task_info(Service& service, Visit& visit) {
  WEIR_LET(const ServableHandle model, service.find_for(addressee_of(visit), {}));
  return visit.send(task_info_json(model->report(), kMaxTexts));
}

Status get_task_models(Service& service, Visit& visit) {
  if (!visit.base_model) return visit.send(task_models_json(service.task_names()));
  WEIR_TRY(service.ready_for_task(*visit.base_model));
  return visit.send(task_models_json({&*visit.base_model, 1}));
}

}  // namespace

Routes task_routes(Service& service) {
  Routes routes;
  for (const TaskRoute& route : kTaskRoutes) {
    routes.push_back({"POST", route.pattern, Role::user,
                      std::bind_front(start_task, std::ref(service), std::cref(route)),
                      route.refuse, true});
  }
  routes.push_back({"GET", "/info", Role::user, on(service, get_task_info), tei_error, true});
  const auto wanted = [&service](const Visit& visit) {
    return service.wanted_for_task(addressee_of(visit));
  };
  for (Route& route : routes) route = once_loaded(service, std::move(route), wanted);
  routes.push_back(
      {"GET", "/v1/models", Role::user, on(service, get_task_models), openai_error, true});
  return routes;
}

}  // namespace weir::http
