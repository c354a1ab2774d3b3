#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "weir/server/frontend/frontend.h"
#include "weir/server/service.h"

namespace weir::python {

// A service, and maybe a server, that is opened and closed on a thread of its own, so that no
// method blocks.
class Session {
 public:
  struct Plan {
    std::vector<std::string> models;
    LocateOptions locate;
    std::optional<FrontendOptions> server;  // Without one, there must be just one model.
    Aliases aliases;
  };

  struct Opened {
    std::vector<std::string> models;
    std::string url;
    std::optional<std::string> grpc_address;
  };

  Session(const Settings& settings, const std::filesystem::path& home, const Hosting& hosting);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();  // Closes with no grace.

  // Call it once. `opened` is called, and some time after that `closed`: at once if any model
  // failed to load.
  void open(Plan plan, std::move_only_function<void(Result<Opened>)> opened,
            std::move_only_function<void()> closed);

  // Gives up opening, or gives the requests in flight `grace`. Only the first call counts.
  void close(Duration grace);

  [[nodiscard]] Service& service() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace weir::python
