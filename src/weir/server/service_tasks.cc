// Which model answers a request of text or images.

#include <algorithm>
#include <utility>

#include "weir/base/text.h"
#include "weir/server/service.h"
#include "weir/tasks/image/image_processor.h"
#include "weir/tasks/text/text_processor.h"

namespace weir {
namespace {

bool made_for_images(const Servable& model) {
  const auto images = model.images();
  return images || images.error().code != Code::not_found;
}

// Fails, naming the model, unless it meets the need.
Status meets(const Servable& model, Need need) {
  const auto text = model.text();
  const auto images = model.images();
  const auto judge = [&](const auto& processor, std::string_view what) -> Status {
    if (!processor) {
      return invalid("model {} takes no {}: {}", quote(model.view().name), what,
                     processor.error().message);
    }
    if (!need.task) return {};
    return (*processor)
        ->suits(*need.task)
        .transform_error(std::bind_front(&Servable::named, &model));
  };
  if (need.images.value_or(!text && made_for_images(model))) return judge(images, "images");
  if (text || !images) return judge(text, "text");
  return invalid(
      "model {} takes only images, as a file's bytes, as base64 or as a data: URL; Weir "
      "opens no path and fetches no URL",
      quote(model.view().name));
}

}  // namespace

Result<RequestHandle> Service::run_task(const TaskModelName& model, TaskRequest task,
                                        Request options, TaskCompletion done) {
  WEIR_LET(const ServableHandle found, find_for(model, {task.task, !task.images.empty()}));
  options.task = std::move(task);
  return submit(*found, std::move(options),
                [name = found->view().name, done = std::move(done)](Result<Reply> reply) mutable {
                  done(std::move(reply).transform([&](Reply made) {
                    auto answer = std::any_cast<TaskReply>(std::move(made.task));
                    answer.model = std::move(name);  // Not that of the tower that answered.
                    return answer;
                  }));
                });
}

std::vector<std::string> Service::task_names() const {
  std::vector<std::string> names = repository_.registry().names();
  const auto offered = repository_.offered();
  std::erase_if(names, [&](const std::string& name) {
    const auto model = offered.find(repository_.registry().model_called(name).value_or(name));
    if (model == offered.end() || find({name})) return !find_for(name, {});
    return !model->second.task || !ready({name});
  });
  return names;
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

bool Service::expects_images(const TaskModelName& model) const {
  if (model && !model->empty()) {
    const auto served = resolve_spelled(*model);
    return served && made_for_images(*served->handle);
  }
  return std::ranges::any_of(repository_.registry().newest(),
                             [](const Served& served) { return made_for_images(*served.handle); });
}

Result<ServableHandle> Service::find_for(const TaskModelName& model, Need need) const {
  if (model && !model->empty()) {
    WEIR_LET(const Served served, resolve_spelled(*model));
    // The model itself refuses a task that it doesn't suit, and counts that.
    WEIR_TRY(meets(*served.handle, {.images = need.images}));
    return served.handle;
  }
  if (!opened_ || closed_) return fail(Code::unavailable, "the server is starting or stopping");
  const std::vector<Served> all = repository_.registry().newest();
  std::vector<Served> able = all;
  std::erase_if(able, [&](const Served& served) { return !meets(*served.handle, need); });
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
  // The reason of one that takes such input is the likelier to help.
  const auto nearest = std::ranges::max_element(all, {}, [&](const Served& served) {
    return std::pair(meets(*served.handle, {.images = need.images}).has_value(),
                     !served.view->file.empty());
  });
  return std::unexpected(meets(*nearest->handle, need).error());
}

}  // namespace weir
