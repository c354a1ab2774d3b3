#include "weir/repository/locate.h"

#include "weir/base/progress_bar.h"
#include "weir/hub/fetch.h"

namespace weir {

Result<std::vector<Source>> locate(const std::string& model, const LocateOptions& options) {
  std::error_code missing;
  if (!hub::is_reference(model) || std::filesystem::exists(model, missing)) {
    return discover(model, options.model_file);
  }
  ProgressBar bar;
  const auto show = [&](const hub::Progress& at) { bar.show(at.file, at.done, at.total); };
  WEIR_LET(const hub::Snapshot snapshot,
           hub::fetch(model, {options.model_file, options.refresh, show, options.stop}));
  ModelId id{.name = snapshot.repository.substr(snapshot.repository.rfind('/') + 1),
             .repository = snapshot.repository,
             .commit = snapshot.commit};
  return std::vector{source_of(std::move(id), snapshot.model_file, snapshot.folder)};
}

}  // namespace weir
