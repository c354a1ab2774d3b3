#include "weir/repository/locate.h"

#include <algorithm>

#include "weir/base/progress_bar.h"
#include "weir/repository/listing.h"

namespace weir {

Result<std::vector<Source>> locate(const std::string& model, const LocateOptions& options) {
  std::error_code missing;
  const bool exists = std::filesystem::exists(model, missing);
  if (exists || !hub::is_reference(model)) {
    auto found = discover(model, options.model_file);
    if (!found && options.allow_empty && std::filesystem::is_directory(model, missing)) return {};
    const bool like_a_name = std::ranges::count(model, '/') == 1 && !model.starts_with('/') &&
                             !model.starts_with('.') && !backend_for(model);
    if (!found && !exists && like_a_name) {
      found.error().message += "; for a model of the Hugging Face Hub, write hf:" + model;
    }
    return found;
  }
  ProgressBar bar;
  const auto show = [&](const hub::Progress& at) { bar.show(at.file, at.done, at.total); };
  WEIR_LET(const hub::Snapshot snapshot,
           hub::fetch(model, {options.model_file, options.refresh, show, options.stop,
                              options.judge_checkpoint}));
  ModelId id{.name = snapshot.repository.substr(snapshot.repository.rfind('/') + 1),
             .repository = snapshot.repository,
             .commit = snapshot.commit};
  return std::vector{source_of(std::move(id), snapshot.model_file, snapshot.folder)};
}

}  // namespace weir
