#include "weir/tasks/text/text_log.h"

#include "weir/base/log.h"
#include "weir/base/text.h"

namespace weir {

std::string describe_text(const Result<std::shared_ptr<const TextProcessor>>& loaded) {
  if (!loaded) return "takes no text: " + loaded.error().message;
  const TextProcessor& text = **loaded;
  if (!text.wiring()) return "can only tokenize: " + text.wiring().error().message;
  const Task task = text.usual_task();
  if (task == Task::tag || task == Task::answer) {
    return std::format("finds {} at /models/NAME, and reads a long text in windows",
                       task == Task::tag ? "entities" : "answers");
  }
  std::string_view routes = task == Task::rerank ? "/rerank and /predict" : "/predict";
  if (task == Task::embed) routes = "/v1/embeddings and /embed";
  if (task == Task::embed_sparse) routes = "/embed_sparse";
  return std::format("takes text at {}, and {} it past {} tokens", routes,
                     text.config().truncate ? "cuts" : "refuses", text.config().max_length);
}

void log_text(std::string_view model, const Result<std::shared_ptr<const TextProcessor>>& loaded) {
  if (!loaded && loaded.error().code == Code::not_found) return;
  const std::string name = quote(model);
  if (!loaded || !(*loaded)->wiring()) {
    log::warning("model {} {}", name, describe_text(loaded));
    return;
  }
  log::info("model {} {}", name, describe_text(loaded));
  if ((*loaded)->assumed().empty()) return;
  log::warning("model {} has no file that settles these, so Weir assumed: {}", name,
               comma_list((*loaded)->assumed(), std::identity()));
}

}  // namespace weir
