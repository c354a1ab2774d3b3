#pragma once

#include <atomic>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "weir/model/request.h"
#include "weir/repository/repository.h"

namespace weir {

std::string_view version();

// A model as a client names it.
struct ModelName {
  std::string name;
  std::optional<std::int64_t> version;
};

// Lets a caller withdraw a request. It may outlive the request and the model.
class Ticket {
 public:
  Ticket() = default;
  Ticket(const std::shared_ptr<Model>& model, RequestId request)
      : model_(model), request_(request) {}

  void cancel() const {
    if (const auto model = model_.lock()) model->cancel(request_);
  }

 private:
  std::weak_ptr<Model> model_;
  RequestId request_ = 0;
};

// Everything that Weir does for a client, free of any transport. Thread-safe.
class Service {
 public:
  explicit Service(Settings defaults) : repository_(std::move(defaults)) {}

  // Finds the models at `paths`, which then count as loading. Fails on the first unusable path.
  Result<std::vector<Source>> announce(std::span<const std::filesystem::path> paths);

  // Blocks until the model serves. One that fails keeps its error, to answer requests with.
  Result<ModelReport> load(const Source& source);

  // Ready from open() until close(), which gives requests in flight until `deadline` and blocks.
  void open() { ready_ = true; }
  void close(Time deadline);
  [[nodiscard]] bool ready() const { return ready_; }

  // Never blocks. `done` is called exactly once if this succeeds, and never if it fails.
  Result<Ticket> infer(const ModelName& model, Request request, Completion done);

  [[nodiscard]] Result<ModelReport> report(const ModelName& model) const;
  [[nodiscard]] std::vector<ModelReport> reports() const;

 private:
  Repository repository_;
  std::atomic<bool> ready_ = false;
};

}  // namespace weir
