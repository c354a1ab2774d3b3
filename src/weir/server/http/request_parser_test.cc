#include "weir/server/http/request_parser.h"

#include <gtest/gtest.h>

namespace weir::http {
namespace {

// Offers `stream` in steps of `step` bytes. Returns each request's target and body, or a status.
std::string parse(std::string_view stream, std::size_t step = 1'000'000) {
  RequestParser parser(10);
  std::string seen;
  std::string unparsed;
  for (std::size_t at = 0; at < stream.size(); at += step) {
    unparsed += stream.substr(at, step);
    while (!unparsed.empty()) {
      const auto used = parser.feed(unparsed);
      if (!used) return std::to_string(used.error().status);
      unparsed.erase(0, *used);
      if (!parser.done()) break;
      const HttpRequest request = parser.take();
      seen += request.target + "=" + request.body + request.json_length.value_or("") + ";";
    }
  }
  return seen;
}

TEST(RequestParser, ReadsPipelinedRequestsHoweverTheyArrive) {
  const std::string stream =
      "POST /a HTTP/1.1\r\nContent-Length: 3\r\ninference-header-content-length: 2\r\n\r\nabc"
      "GET /b HTTP/1.1\r\n\r\n"
      "POST /c HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nde\r\n1\r\nf\r\n0\r\n\r\n";
  for (std::size_t step = 1; step <= stream.size(); ++step) {
    EXPECT_EQ(parse(stream, step), "/a=abc2;/b=;/c=def;") << step;
  }
}

TEST(RequestParser, RefusesALargeBodyBeforeItArrives) {
  EXPECT_EQ(parse("POST / HTTP/1.1\r\nContent-Length: 10\r\n\r\n0123456789"), "/=0123456789;");
  EXPECT_EQ(parse("POST / HTTP/1.1\r\nContent-Length: 11\r\n\r\n"), "413");
  EXPECT_EQ(parse("POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nb\r\n"), "413");
}

TEST(RequestParser, BoundsEverythingThatIsNotBody) {
  const std::string endless(2 * kMaxHeaderBytes, '1');
  std::string many_headers;
  while (many_headers.size() < endless.size()) many_headers += "a: b\r\n";
  const std::string chunked = "POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n";
  EXPECT_EQ(parse("GET /" + endless, 100), "431");
  EXPECT_EQ(parse("GET / HTTP/1.1\r\n" + many_headers, 100), "431");
  EXPECT_EQ(parse(chunked + "1;" + endless, 100), "400");
}

TEST(RequestParser, RefusesWhatIsNotHttp) {
  EXPECT_EQ(parse("\x16\x03\x01 hello\r\n\r\n"), "400");
  EXPECT_EQ(parse("POST / HTTP/1.1\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\n"), "400");
}

}  // namespace
}  // namespace weir::http
