#include "weir/text/text_log.h"

#include "weir/base/log.h"
#include "weir/base/text.h"

namespace weir {

void log_text(std::string_view model, const Result<std::shared_ptr<const TextModel>>& loaded) {
  if (!loaded && loaded.error().code == Code::not_found) return;
  const std::string name = quote(model);
  if (!loaded) {
    log::warning("model {} takes no text: {}", name, loaded.error().message);
    return;
  }
  const TextModel& text = **loaded;
  if (!text.wiring()) {
    log::warning("model {} can only tokenize: {}", name, text.wiring().error().message);
    return;
  }
  std::string_view routes = text.suits(Task::rerank) ? "/rerank and /predict" : "/predict";
  if (text.suits(Task::embed)) routes = "/v1/embeddings and /embed";
  log::info("model {} takes text at {}, and {} it past {} tokens", name, routes,
            text.recipe().truncate ? "cuts" : "refuses", text.recipe().max_length);
  if (text.assumed().empty()) return;
  log::warning("model {} has no file that settles these, so Weir assumed: {}", name,
               comma_list(text.assumed(), std::identity()));
}

}  // namespace weir
