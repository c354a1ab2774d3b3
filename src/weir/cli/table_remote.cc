#include <curl/curl.h>

#include "weir/base/text.h"
#include "weir/cli/table_site.h"

namespace weir::cli {
namespace {

std::size_t collect_table_reply(char* data, std::size_t, std::size_t size, void* out) {
  constexpr std::size_t kMaxReply = 16U << 20U;
  auto& reply = *static_cast<std::string*>(out);
  return reply.append(data, size).size() <= kMaxReply ? size : 0;
}

class RemoteTableSite final : public TableSite {
 public:
  RemoteTableSite(std::string url, std::string admin_key)
      : url_(std::move(url)), admin_key_(std::move(admin_key)) {
    while (url_.ends_with('/')) url_.pop_back();
  }

  [[nodiscard]] std::string place() const override {
    const auto login_end = url_.rfind('@');
    return "the server at " + (login_end == std::string::npos ? url_ : url_.substr(login_end + 1));
  }

  Result<Json> list() override { return call("GET", ""); }

  Result<Json> create(const std::string& name, const tables::Spec& spec) override {
    return call("PUT", "/" + name, to_json(spec));
  }

  Result<Json> drop(const std::string& name) override { return call("DELETE", "/" + name); }

  Result<Json> shrink(const std::string& name) override {
    return call("POST", "/" + name + "/shrink", "{}");
  }

  Result<Json> save(const std::string& name, const std::string& snapshot,
                    const tables::SaveOptions& options) override {
    Json body{{"snapshot", snapshot}, {"mode", to_string(options.mode)}};
    if (options.since) body["since"] = *options.since;
    return call("POST", "/" + name + "/save", dump(body));
  }

  Result<Json> load(const std::string& name, const std::string& snapshot) override {
    return call("POST", "/" + name + "/load", dump({{"snapshot", snapshot}}));
  }

  Result<Json> import_from(const std::string&, const tables::ExchangeFiles&) override {
    return invalid(
        "import works on a data folder; to reach a running server, import into another "
        "folder, save a snapshot, and load that");
  }

  Result<Json> export_to(const std::string&, const tables::ExchangeFiles&) override {
    return invalid(
        "export works on a data folder; from a running server, save a snapshot, load it "
        "into another folder, and export that");
  }

  Result<Json> repair(const std::optional<std::string>&) override {
    return invalid("repair works on a data folder; stop the server, and give its --data-dir");
  }

 private:
  Result<Json> call(const char* method, const std::string& path, const std::string& body = "") {
    const std::unique_ptr<CURL, void (*)(CURL*)> curl(curl_easy_init(), curl_easy_cleanup);
    const std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(
        curl_slist_append(nullptr, "Content-Type: application/json"), curl_slist_free_all);
    std::string reply;
    curl_easy_setopt(curl.get(), CURLOPT_URL, (url_ + "/weir/tables" + path).c_str());
    curl_easy_setopt(curl.get(), CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl.get(), CURLOPT_CONNECTTIMEOUT, 10L);
    curl_easy_setopt(curl.get(), CURLOPT_CUSTOMREQUEST, method);
    curl_easy_setopt(curl.get(), CURLOPT_HTTPHEADER, headers.get());
    curl_easy_setopt(curl.get(), CURLOPT_WRITEFUNCTION, collect_table_reply);
    curl_easy_setopt(curl.get(), CURLOPT_WRITEDATA, &reply);
    if (!body.empty()) curl_easy_setopt(curl.get(), CURLOPT_POSTFIELDS, body.c_str());
    if (const char* authorities = std::getenv("SSL_CERT_FILE")) {
      curl_easy_setopt(curl.get(), CURLOPT_CAINFO, authorities);
    }
    if (!admin_key_.empty()) {
      curl_easy_setopt(curl.get(), CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
      curl_easy_setopt(curl.get(), CURLOPT_XOAUTH2_BEARER, admin_key_.c_str());
    }
    if (const CURLcode code = curl_easy_perform(curl.get()); code != CURLE_OK) {
      return fail(Code::unavailable, "can't reach {}: {}", place(), curl_easy_strerror(code));
    }
    long status = 0;
    curl_easy_getinfo(curl.get(), CURLINFO_RESPONSE_CODE, &status);
    Json json = parse_json(reply.empty() ? "{}" : reply, 8).value_or(Json());
    if (status / 100 == 2 && json.is_object()) return json;
    if (json.contains("error") && json["error"].is_string()) {
      return invalid("{}", json["error"].get<std::string>());
    }
    return invalid("{} answered with status {} and {}", place(), status, quote(reply));
  }

  std::string url_;
  std::string admin_key_;
};

}  // namespace

std::unique_ptr<TableSite> remote_table_site(std::string url, std::string admin_key) {
  return std::make_unique<RemoteTableSite>(std::move(url), std::move(admin_key));
}

}  // namespace weir::cli
