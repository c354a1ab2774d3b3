#pragma once

#include <cstddef>
#include <expected>
#include <memory>
#include <string_view>

#include "weir/server/http/message.h"

namespace weir::http {

inline constexpr std::size_t kMaxHeaderBytes = 16 << 10;

// Reads HTTP/1.x requests from a stream of bytes, one at a time.
class RequestParser {
 public:
  // How the response to a request must be sent.
  struct Manner {
    bool keep_alive = false;
    bool head_only = false;
    bool http_1_0 = false;
  };

  explicit RequestParser(std::size_t max_body_bytes);
  ~RequestParser();

  // Returns how many bytes it used; the rest must be offered again, with more after them. A
  // failure is the response to send before closing the connection.
  std::expected<std::size_t, Response> feed(std::string_view bytes);

  // True once for a request whose client waits for a 100 before it sends the body.
  bool take_continue();

  [[nodiscard]] bool done() const;

  // Once done: the request, after which the parser starts on the next.
  [[nodiscard]] Manner manner() const;
  HttpRequest take();

 private:
  class Parser;

  std::size_t max_body_bytes_;
  std::unique_ptr<Parser> parser_;
};

}  // namespace weir::http
