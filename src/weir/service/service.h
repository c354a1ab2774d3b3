#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "weir/model/request.h"
#include "weir/repository/locate.h"
#include "weir/repository/repository.h"
#include "weir/service/shared_memory.h"
#include "weir/service/text_desk.h"
#include "weir/service/ticket.h"

namespace weir {

std::string_view version();

// How long requests in flight get to finish at shutdown.
inline constexpr Duration kGrace = std::chrono::seconds(10);

// A model as a client names it.
struct ModelName {
  std::string name;
  std::optional<std::int64_t> version;
};

// Everything that Weir does for a client, free of any transport. Thread-safe.
class Service {
 public:
  // `home` is where Weir is installed: the folder that holds lib/weir.
  Service(const Settings& defaults, const std::filesystem::path& home);

  // Finds `models`, downloading those of the hub, and they then count as loading. Blocks, and fails
  // on the first that is unusable.
  Result<std::vector<Source>> announce(std::span<const std::string> models,
                                       const LocateOptions& options);

  // Blocks until the model serves. One that fails keeps its error, to answer requests with.
  Result<ModelReport> load(const Source& source, const std::stop_token& stop = {});

  // Ready from open() until close(), which gives requests in flight until `deadline` and blocks.
  void open() { ready_ = true; }
  void close(Time deadline);
  [[nodiscard]] bool ready() const { return ready_; }

  // These never block. `done` is called exactly once if they succeed, and never if they fail.
  Result<Ticket> infer(const ModelName& model, Request request, Completion done);
  Result<Ticket> run_text(const TextModelName& model, TextRequest request, TextCompletion done);
  Result<Ticket> tokenize(const TextModelName& model, TokenizeRequest request,
                          TokenizeCompletion done);

  [[nodiscard]] Result<ModelReport> report(const ModelName& model) const;
  [[nodiscard]] Result<ModelReport> text_report(const TextModelName& model) const;
  [[nodiscard]] std::vector<ModelReport> reports() const;

  // Each replaces all of a probe's settings, and starts its executions again from 0.
  Status configure_probe(const ModelName& model, const ProbeSettings& settings);
  void configure_probes(const ProbeSettings& settings);
  [[nodiscard]] Result<ProbeReport> probe_report(const ModelName& model) const;

  [[nodiscard]] SharedMemory& shared_memory() { return shared_memory_; }
  [[nodiscard]] params::Tables& tables() { return *tables_; }

 private:
  [[nodiscard]] Result<Repository::Handle> find(const ModelName& model) const;
  [[nodiscard]] Result<Repository::Handle> find_text(const TextModelName& model,
                                                     std::optional<Task> task) const;

  std::shared_ptr<params::Tables> tables_;
  SharedMemory shared_memory_;
  Repository repository_;
  TextDesk text_desk_;
  std::atomic<bool> announced_ = false;
  std::atomic<bool> ready_ = false;
};

}  // namespace weir
