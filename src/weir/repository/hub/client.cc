#include "weir/repository/hub/client.h"

#include "weir/base/log.h"
#include "weir/base/text.h"
#include "weir/repository/hub/retry.h"

namespace weir::hub {
namespace {

// From `<URL?QUERY>; rel="next"`. The URL is left behind: a mirror may pass on the hub's own, and
// the token is for the endpoint alone.
std::string next_query(std::string_view link) {
  const std::size_t relation = link.find("rel=\"next\"");
  if (relation == std::string_view::npos) return "";
  std::string_view url = link.substr(0, link.rfind('>', relation));
  url.remove_prefix(url.rfind('<') + 1);
  return std::string(url.substr(url.find('?') + 1));
}

std::string_view token_advice(const Environment& environment) {
  if (environment.token_withheld) {
    return "unset HF_HUB_DISABLE_IMPLICIT_TOKEN, so that a token is sent";
  }
  return environment.token.empty()
             ? "set HF_TOKEN to a token that may read it"
             : "check that HF_TOKEN, or the stored token, is valid and may read it";
}

}  // namespace

Client::Client(const Environment& environment, std::string repository, const std::stop_token& stop)
    : connection_(environment, stop),
      repository_(std::move(repository)),
      token_advice_(token_advice(environment)),
      stop_(stop) {}

Result<std::string> Client::commit_of(std::string_view revision) {
  WEIR_LET(const Page page, ask("revision/" + percent_encode(revision), kMaxListingBytes));
  return parse_commit(page.body);
}

Result<Listing> Client::list(std::string_view commit) {
  constexpr int kMostPages = 1000;
  Listing listing;
  std::size_t allowance = kMaxListingBytes;
  std::string query = "recursive=true";
  for (int pages = 0; !query.empty(); ++pages) {
    if (pages == kMostPages) return invalid("the hub's list of files runs past {} pages", pages);
    WEIR_LET(const Page page, ask(std::format("tree/{}?{}", commit, query), allowance));
    const Result<Listing> files = parse_tree(page.body);
    if (!files) return files.error().code == Code::not_found ? gated() : files;
    listing.append_range(*files);
    allowance -= page.body.size();
    query = next_query(page.link);
  }
  return listing;
}

Status Client::read(std::string_view commit, const File& file, std::int64_t from,
                    const Sink& sink) {
  const auto path =
      std::format("/{}/resolve/{}/{}", repository_, commit, percent_encode(file.path, "/"));
  WEIR_LET(const Reply reply, get(path, from, sink));
  const bool range_refused = reply.status == 416 && from > 0;
  return range_refused ? read(commit, file, 0, sink) : judge(reply);
}

Result<Reply> Client::get(std::string_view path, std::int64_t from, const Sink& sink) {
  constexpr int kMostWaits = 5;
  constexpr std::chrono::seconds kLongestWait{600};  // The hub counts in windows of five minutes.
  for (int waits = 0;; ++waits) {
    WEIR_LET(Reply reply, connection_.get(path, from, sink));
    if (!reply.wait || (reply.status != 429 && reply.status != 503)) return reply;
    if (waits == kMostWaits || *reply.wait > kLongestWait) {
      return fail(Code::unavailable, "the hub answered HTTP {}, and asks for a wait of {}",
                  reply.status, *reply.wait);
    }
    log::info("the hub answered HTTP {}; waiting {}, as it asks", reply.status, *reply.wait);
    // Its count is rounded down.
    WEIR_TRY(pause(*reply.wait + std::chrono::seconds(1), stop_));
  }
}

Result<Client::Page> Client::ask(std::string_view question, std::size_t max_bytes) {
  const std::string path = std::format("/api/models/{}/{}", repository_, question);
  for (Retry retry(stop_);;) {
    std::string body;
    const Sink collect = [&](std::int64_t /*offset*/, std::string_view bytes) -> Status {
      body += bytes;
      if (body.size() <= max_bytes) return {};
      return invalid("the hub's reply runs past {} MB", kMaxListingBytes >> 20);
    };
    // A hub that can't be reached is not tried again, as the cache may do without it.
    WEIR_LET(Reply reply, get(path, 0, collect));
    const Status verdict = judge(reply);
    if (verdict) return Page{std::move(body), std::move(reply.link)};
    WEIR_TRY(retry.after(verdict.error()));
  }
}

Status Client::judge(const Reply& reply) const {
  if (reply.ok()) return {};
  if (reply.error_code == "GatedRepo") return gated();
  if (reply.error_code == "RevisionNotFound") {
    return fail(Code::not_found, "the model has no such revision");
  }
  if (reply.error_code == "EntryNotFound") return fail(Code::not_found, "the hub has no such file");
  // The hub won't tell an absent model from a private one, and a mirror may say still less.
  if (reply.status == 401 || reply.status == 403 || reply.status == 404) {
    return fail(Code::not_found,
                "the hub has no such {} (HTTP {}). Check the spelling; if the model is private or "
                "gated, {}",
                reply.error_code == "RepoNotFound" ? "model" : "model or revision", reply.status,
                token_advice_);
  }
  return fail(Code::unavailable, "the hub answered HTTP {}", reply.status);
}

std::unexpected<Error> Client::gated() const {
  return fail(Code::not_found,
              "the model is gated: accept its terms at https://huggingface.co/{}, and {}",
              repository_, token_advice_);
}

}  // namespace weir::hub
