#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "weir/base/thread_pool.h"
#include "weir/model/request.h"
#include "weir/model/view.h"
#include "weir/repository/index.h"
#include "weir/repository/locate.h"
#include "weir/repository/repository.h"
#include "weir/server/shared_memory.h"
#include "weir/tasks/reply.h"
#include "weir/tasks/request.h"

namespace weir {

std::string_view version();

// How long requests in flight get to finish at shutdown.
inline constexpr Duration kGrace = std::chrono::seconds(10);

// A model as a client names it.
struct ModelName {
  std::string name;
  std::optional<std::int64_t> version;
};

// The protocols for text and images need not name a model.
using TaskModelName = std::optional<std::string>;

// What a request needs of a model. What is unset does not matter.
struct Need {
  std::optional<Task> task;
  std::optional<bool> images;  // Or else text.
};

// As Completion: called exactly once, on any thread, and must not block.
using TaskCompletion = std::move_only_function<void(Result<TaskReply>)>;
using StatusCompletion = std::move_only_function<void(Status)>;

// Everything that Weir does for a client, free of any transport. Thread-safe.
class Service {
 public:
  // `home` is where Weir is installed: the folder that holds lib/weir.
  Service(const Settings& defaults, const std::filesystem::path& home, const Hosting& hosting = {});
  ~Service();

  // Finds `models`, downloading those of the hub, and they then count as loading. Blocks, and fails
  // on the first that is unusable.
  Result<std::vector<Source>> announce(std::span<const std::string> models,
                                       const LocateOptions& options, const Aliases& aliases = {});

  // Reads the stored tables, so that the first pull need not. Blocks, and only logs a failure.
  void read_tables();

  // Blocks until the model serves, and reports its newest version. One that fails keeps its error,
  // to answer requests with.
  Result<ModelReport> load(const Source& source, const std::stop_token& stop = {});

  // From now on, looks at the announced paths every `period`, and follows what has changed. It
  // may be called once.
  void watch(Duration period);

  // Ready from open() until withdraw(), after which everything still serves, or until close(),
  // which gives requests in flight until `deadline` and blocks.
  void open() { ready_ = opened_ = true; }
  void withdraw() { ready_ = false; }
  void close(Time deadline);
  [[nodiscard]] bool ready() const { return ready_; }
  [[nodiscard]] bool opened() const { return opened_; }

  // It stays loaded for as long as it is held, which must not be longer than the service lives.
  // With no name, find_for() gives the only model that meets the need.
  [[nodiscard]] Result<ServableHandle> find(const ModelName& model) const;
  [[nodiscard]] Result<ServableHandle> find_for(const TaskModelName& model, Need need) const;

  // Whether that model, or with no name any, was made for images, even if it fails to take them.
  [[nodiscard]] bool expects_images(const TaskModelName& model) const;

  // Where models load on demand, a request needs a pin before it looks its model up. pin() gives
  // null if the model is not loaded, and then wait_for() has it loaded. Neither blocks.
  [[nodiscard]] bool on_demand() const { return hosting_.on_demand; }
  Result<Pin> pin(const std::string& model);
  void wait_for(const std::string& model, PinCompletion done);
  [[nodiscard]] Result<std::string> wanted_for_task(const TaskModelName& model) const;
  [[nodiscard]] Result<std::string> wanted_for_paddle() const;

  // These never block. `done` is called exactly once if they succeed, and never if they fail.
  // `options` is a request with no tensors.
  Result<RequestHandle> infer(const ModelName& model, Request request, Completion done);
  Result<RequestHandle> run_task(const TaskModelName& model, TaskRequest task, Request options,
                                 TaskCompletion done);

  // Nor do these, and the same holds for `done`. A load reads the model's folder anew, and succeeds
  // once that serves; until then, and if it fails, what served before goes on. `parameters` are the
  // names of the request's: "config" and "file:..." are refused. An unload lets requests in flight
  // finish, and `with_steps` takes the models of an ensemble along.
  Status request_load(std::string name, std::span<const std::string> parameters,
                      StatusCompletion done);
  Status request_unload(std::string name, bool with_steps, StatusCompletion done);

  // Every model in the announced paths, served or not. It reads folders, so it may block.
  [[nodiscard]] std::vector<IndexEntry> index(bool only_ready) const;

  // Fails unless a request would be served, if need be after a load on demand.
  [[nodiscard]] Status ready(const ModelName& model) const;
  [[nodiscard]] Status ready_for_task(const std::string& model) const {
    return ready(read_spelling(model));
  }
  [[nodiscard]] std::map<std::string, LoadCounts> load_counts() const {
    return repository_.registry().counts();
  }

  // Cheap enough for every request. It fails unless the model is loaded.
  [[nodiscard]] Result<SharedView> view(const ModelName& model) const;
  [[nodiscard]] std::vector<SharedView> views()
      const;  // The newest version of each, in order of name.

  // reports() gives every version served: of all models, or of one unless `model` names a version.
  [[nodiscard]] Result<ModelReport> report(const ModelName& model) const;
  [[nodiscard]] std::vector<ModelReport> reports() const;
  [[nodiscard]] Result<std::vector<ModelReport>> reports(const ModelName& model) const;

  // Those of the models that take text or images, and their aliases, in order.
  [[nodiscard]] std::vector<std::string> task_names() const;

  [[nodiscard]] Result<inference::ModelConfig> triton_config(const ModelName& model) const;

  // Each replaces all of a probe's settings, and starts its executions again from 0. A reload
  // keeps them.
  Status configure_probe(const ModelName& model, const ProbeSettings& settings);
  void configure_probes(const ProbeSettings& settings);
  [[nodiscard]] Result<ProbeReport> probe_report(const ModelName& model) const;

  [[nodiscard]] SharedMemory& shared_memory() { return shared_memory_; }
  [[nodiscard]] tables::Tables& tables() { return *tables_; }

 private:
  [[nodiscard]] Result<Served> resolve(const ModelName& model) const;
  [[nodiscard]] ModelName read_spelling(const std::string& spelling) const;
  [[nodiscard]] Result<Served> resolve_spelled(const std::string& spelling) const;
  Result<RequestHandle> submit(Servable& servable, Request request, Completion done) const;
  Status change(ThreadPool::Task task);

  const Hosting hosting_;
  const memory::Keeper keeper_;
  std::shared_ptr<tables::Tables> tables_;
  SharedMemory shared_memory_;
  Repository repository_;
  std::atomic<bool> announced_ = false;
  std::atomic<bool> opened_ = false;
  std::atomic<bool> ready_ = false;
  std::atomic<bool> closed_ = false;

  std::stop_source closing_;
  ThreadPool changes_;
  std::jthread watcher_;
};

}  // namespace weir
