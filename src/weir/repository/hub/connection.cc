#include "weir/repository/hub/connection.h"

#include <curl/curl.h>

#include <algorithm>

#include "weir/base/text.h"
#include "weir/repository/hub/retry.h"

namespace weir::hub {
namespace {

long status_of(CURL* curl) {
  long status = 0;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
  return status;
}

std::string header(CURL* curl, const char* name) {
  curl_header* found = nullptr;
  return curl_easy_header(curl, name, 0, CURLH_HEADER, -1, &found) == CURLHE_OK ? found->value : "";
}

// The hub's own header is like `RateLimit: "api";r=0;t=55`, where t is the seconds until it resets.
std::optional<std::chrono::seconds> wait_of(CURL* curl) {
  curl_off_t seconds = 0;
  curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &seconds);
  if (seconds > 0) return std::chrono::seconds(seconds);
  std::string limit = header(curl, "RateLimit");
  std::erase(limit, ' ');
  constexpr std::string_view kSpent = ";r=0;t=";
  const std::size_t at = limit.find(kSpent);
  if (at == std::string::npos) return std::nullopt;
  const std::string_view rest = std::string_view(limit).substr(at + kSpent.size());
  return parse_number<std::uint32_t>(rest.substr(0, rest.find_first_of(";,")))
      .transform([](std::uint32_t count) { return std::chrono::seconds(count); });
}

struct Transfer {
  CURL* curl;
  std::int64_t from;
  const Sink& sink;
  std::int64_t received = 0;
  Status outcome;
};

std::size_t on_body(char* bytes, std::size_t /*one*/, std::size_t size, void* context) noexcept {
  Transfer& transfer = *static_cast<Transfer*>(context);
  const Reply reply{status_of(transfer.curl)};
  if (!reply.ok()) return CURL_WRITEFUNC_ERROR;  // The headers say all that is needed.
  const std::int64_t start = reply.status == 206 ? transfer.from : 0;
  transfer.outcome = transfer.sink(start + transfer.received, {bytes, size});
  transfer.received += static_cast<std::int64_t>(size);
  return transfer.outcome ? size : CURL_WRITEFUNC_ERROR;
}

// Called at least once a second, even while nothing arrives.
int on_tick(void* stop, curl_off_t, curl_off_t, curl_off_t, curl_off_t) noexcept {
  return static_cast<std::stop_token*>(stop)->stop_requested() ? 1 : 0;
}

const char* or_null(const std::string& text) { return text.empty() ? nullptr : text.c_str(); }

// Without any user name and password.
std::string_view host_of(std::string_view url) {
  url.remove_prefix(url.find("//") + 2);
  url.remove_prefix(url.rfind('@') + 1);
  return url.substr(0, url.find('/'));
}

std::unexpected<Error> network_failure(CURLcode code, std::string_view endpoint) {
  const bool distrust = code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE;
  return fail(Code::unavailable, "the connection to {} failed: {}{}", host_of(endpoint),
              curl_easy_strerror(code),
              distrust ? "; set SSL_CERT_FILE to the certificates to trust" : "");
}

}  // namespace

Status Connection::open() {
  const Environment& wanted = environment_;
  if (wanted.offline) return fail(Code::unavailable, "HF_HUB_OFFLINE is set");
  if (std::ranges::any_of(wanted.token, [](unsigned char c) { return c <= ' ' || c > '~'; })) {
    return invalid("HF_TOKEN, or the stored token, has a character that no token has");
  }
  curl_ = {curl_easy_init(), curl_easy_cleanup};
  CURL* curl = curl_.get();
  if (!curl) return fail(Code::internal, "libcurl failed to start");
  const long patience = wanted.patience.count();
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_USERAGENT, "weir");
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, patience);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, patience);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, 256L << 10);
  curl_easy_setopt(curl, CURLOPT_CAINFO, or_null(wanted.ca_file));
  curl_easy_setopt(curl, CURLOPT_CAPATH, or_null(wanted.ca_folder));
  curl_easy_setopt(curl, CURLOPT_PROXY_CAINFO, or_null(wanted.ca_file));
  curl_easy_setopt(curl, CURLOPT_PROXY_CAPATH, or_null(wanted.ca_folder));
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_tick);
  curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &stop_);
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
  if (!wanted.token.empty()) {
    // libcurl withholds it when a redirect changes the host, the port or the scheme.
    curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, wanted.token.c_str());
  }
  return {};
}

Result<Reply> Connection::get(std::string_view path, std::int64_t from, const Sink& sink) {
  if (!curl_) WEIR_TRY(open());
  CURL* curl = curl_.get();
  Transfer transfer{curl, from, sink};
  curl_easy_setopt(curl, CURLOPT_URL, std::format("{}{}", environment_.endpoint, path).c_str());
  curl_easy_setopt(curl, CURLOPT_RANGE, or_null(from > 0 ? std::format("{}-", from) : ""));
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &transfer);
  const CURLcode code = curl_easy_perform(curl);
  if (stop_.stop_requested()) return stopped();
  WEIR_TRY(transfer.outcome);
  // With the sink content, a write error is on_body() declining the body of a refusal.
  if (code != CURLE_OK && code != CURLE_WRITE_ERROR) {
    return network_failure(code, environment_.endpoint);
  }
  return Reply{status_of(curl), header(curl, "X-Error-Code"), header(curl, "Link"), wait_of(curl)};
}

}  // namespace weir::hub
