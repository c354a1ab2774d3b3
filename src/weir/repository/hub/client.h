#pragma once

#include <cstdint>
#include <stop_token>
#include <string>
#include <string_view>

#include "weir/base/error.h"
#include "weir/repository/hub/connection.h"
#include "weir/repository/hub/environment.h"
#include "weir/repository/hub/listing.h"

namespace weir::hub {

// One repository on the hub. Every call blocks. A refusal is `not_found`, and says what to do about
// it; a hub that is out of reach, or failing, is `unavailable`.
class Client {
 public:
  Client(const Environment& environment, std::string repository, const std::stop_token& stop);

  Result<std::string> commit_of(std::string_view revision);
  Result<Listing> list(std::string_view commit);

  // One attempt, as Connection::get() makes it.
  Status read(std::string_view commit, const File& file, std::int64_t from, const Sink& sink);

 private:
  struct Page {
    std::string body;
    std::string link;
  };

  // Connection::get(), and again after each wait that the hub asks for.
  Result<Reply> get(std::string_view path, std::int64_t from, const Sink& sink);
  Result<Page> ask(std::string_view question, std::size_t max_bytes);
  [[nodiscard]] Status judge(const Reply& reply) const;
  [[nodiscard]] std::unexpected<Error> gated() const;

  Connection connection_;
  std::string repository_;
  std::string_view token_advice_;
  std::stop_token stop_;
};

}  // namespace weir::hub
