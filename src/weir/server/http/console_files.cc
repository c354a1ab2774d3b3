#include "weir/server/http/routes.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <ranges>
#include <utility>

#include "weir/base/file.h"
#include "weir/base/text.h"
#include "weir/server/http/compression.h"
#include "weir/server/http/console_offload.h"

namespace weir::http {
namespace {

constexpr std::size_t kMaxConsoleFileBytes = 64 << 20;

constexpr std::string_view kPageHeaders =
    "\r\nContent-Security-Policy: default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; "
    "style-src 'self'; font-src 'self'; img-src 'self' blob:; connect-src 'self'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'"
    "\r\nReferrer-Policy: no-referrer"
    "\r\nX-Content-Type-Options: nosniff"
    "\r\nVary: Accept-Encoding"
    "\r\nCache-Control: no-cache";

// For files whose names hold a hash of their content.
constexpr std::string_view kLastingHeaders =
    "\r\nX-Content-Type-Options: nosniff"
    "\r\nVary: Accept-Encoding"
    "\r\nCache-Control: max-age=31536000, immutable";

struct ConsoleFileKind {
  std::string_view extension;
  std::string_view content_type;
  std::string_view headers = kLastingHeaders;
};

constexpr auto kConsoleFileKinds = std::to_array<ConsoleFileKind>({
    {".html", "text/html; charset=utf-8", kPageHeaders},
    {".txt", "text/plain; charset=utf-8", kPageHeaders},
    {".css", "text/css; charset=utf-8"},
    {".js", "text/javascript; charset=utf-8"},
    {".svg", "image/svg+xml"},
    {".wasm", "application/wasm"},
    {".woff2", "font/woff2"},
});

bool is_plain_file_name(std::string_view name) {
  return std::ranges::all_of(name, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.';
  });
}

// The router compresses for a client that names just one coding, so that one gets it plain here.
bool takes_stored_gzip(std::string_view accept_encoding) {
  const auto is_gzip = [](auto coding) { return trim(std::string_view(coding)) == "gzip"; };
  return !wanted_coding(accept_encoding) &&
         std::ranges::any_of(std::views::split(accept_encoding, ','), is_gzip);
}

// Files are installed only as NAME.gz, since the runtime's are large.
Status send_console_file(const std::filesystem::path& folder, const std::string& name,
                         const Visit& visit) {
  const auto* const kind = std::ranges::find_if(
      kConsoleFileKinds, [&](const auto& each) { return name.ends_with(each.extension); });
  const auto missing = fail(Code::not_found, "the console has no file {}", quote(name));
  if (kind == kConsoleFileKinds.end() || !is_plain_file_name(name)) return missing;
  auto packed = read_file(folder / (name + ".gz"), kMaxConsoleFileBytes);
  if (!packed) return missing;
  WEIR_TRY(visit.exchange->hold(packed->size()));

  HttpRequest stored{.body = *std::move(packed), .content_encoding = "gzip"};
  Response response{.content_type = kind->content_type};
  response.headers = kind->headers;
  if (takes_stored_gzip(visit.request.accept_encoding)) {
    response.compressed = {.coding = "gzip"};
  } else {
    WEIR_TRY(decompress(stored, *visit.exchange, kMaxConsoleFileBytes));
  }
  response.body = std::move(stored.body);
  visit.exchange->respond(std::move(response));
  return {};
}

Status send_console_page(const std::filesystem::path& folder, const Visit& visit) {
  Status sent = send_console_file(folder, "index.html", visit);
  if (sent || sent.error().code != Code::not_found) return sent;
  visit.exchange->respond({.status = 404,
                           .body = "Weir is running, but its console is not installed: there is no "
                                   "lib/weir/console beside it. `make build` makes that.\n",
                           .content_type = "text/plain; charset=utf-8"});
  return {};
}

}  // namespace

Routes console_file_routes(const std::filesystem::path& home) {
  const std::filesystem::path folder = home / "lib/weir/console";
  return {
      {"GET", "/", Role::anyone, offloaded(std::bind_front(send_console_page, folder))},
      {"GET", "/console/{name}", Role::anyone,
       offloaded([folder](Visit& visit) { return send_console_file(folder, visit.name, visit); })},
  };
}

}  // namespace weir::http
