#include "weir/repository/hub/environment.h"

#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <optional>

#include "weir/base/file.h"
#include "weir/base/text.h"

namespace weir::hub {
namespace {

namespace fs = std::filesystem;
using Names = std::initializer_list<const char*>;

// A service often starts with no HOME.
std::optional<std::string> home_of_this_account() {
  std::array<char, 4096> strings{};
  passwd entry{};
  passwd* found = nullptr;
  getpwuid_r(getuid(), &entry, strings.data(), strings.size(), &found);
  if (!found) return std::nullopt;
  return found->pw_dir;
}

// Each lookup gives the first of `names` that is set and not blank.
struct Variables {
  const std::function<const char*(const char*)>& get;

  [[nodiscard]] std::optional<std::string> text(Names names) const {
    for (const char* name : names) {
      const char* value = get(name);
      if (value && !trim(value).empty()) return std::string(trim(value));
    }
    return std::nullopt;
  }

  [[nodiscard]] bool is_on(Names names) const {
    const std::string value = lower(text(names).value_or(""));
    return value == "1" || value == "on" || value == "yes" || value == "true";
  }

  [[nodiscard]] fs::path home() const {
    return text({"HOME"}).or_else(home_of_this_account).value_or("/");
  }

  // No shell expands the ~ in a Dockerfile or a unit file.
  [[nodiscard]] fs::path path(Names names, const fs::path& otherwise) const {
    const auto value = text(names);
    if (!value) return otherwise;
    return value->starts_with("~/") ? home() / value->substr(2) : fs::path(*value);
  }
};

Result<std::string> endpoint(const Variables& variables) {
  std::string url = variables.text({"HF_ENDPOINT"}).value_or("https://huggingface.co");
  while (url.ends_with('/')) url.pop_back();
  if (lower(url).starts_with("https://") || lower(url).starts_with("http://")) return url;
  return invalid("HF_ENDPOINT must start with https:// or http://");
}

std::string token(const Variables& variables, const fs::path& hf_home) {
  constexpr std::size_t kLongest = 16 << 10;
  if (const auto given = variables.text({"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"})) return *given;
  const fs::path stored = variables.path({"HF_TOKEN_PATH"}, hf_home / "token");
  return std::string(trim(read_file(stored, kLongest).value_or("")));
}

std::chrono::seconds patience(const Variables& variables) {
  const auto seconds = variables.text({"HF_HUB_DOWNLOAD_TIMEOUT"}).and_then(parse_number<int>);
  return std::chrono::seconds(std::clamp(seconds.value_or(10), 1, 3600));
}

// The path compiled into libcurl exists only on the machine that built Weir.
std::string system_ca_file() {
  for (const char* path : {"/etc/ssl/certs/ca-certificates.crt",  // Debian, Arch, Alpine.
                           "/etc/pki/tls/certs/ca-bundle.crt",    // Red Hat.
                           "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  // Fedora.
                           "/etc/ssl/ca-bundle.pem",                             // SUSE.
                           "/etc/ssl/cert.pem"}) {
    if (access(path, R_OK) == 0) return path;
  }
  return "";
}

}  // namespace

Result<Environment> read_environment(const std::function<const char*(const char*)>& get) {
  const Variables variables{get};
  const fs::path caches = variables.path({"XDG_CACHE_HOME"}, variables.home() / ".cache");
  const fs::path hf_home = variables.path({"HF_HOME"}, caches / "huggingface");
  const fs::path cache = variables.path({"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"}, hf_home / "hub");

  Environment environment;
  std::error_code error;
  environment.cache = fs::absolute(cache, error);
  if (error) return invalid("can't find the cache {}: {}", cache.string(), error.message());
  WEIR_LET(environment.endpoint, endpoint(variables));
  environment.token_withheld = variables.is_on({"HF_HUB_DISABLE_IMPLICIT_TOKEN"});
  if (!environment.token_withheld) environment.token = token(variables, hf_home);
  environment.offline = variables.is_on({"HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"});
  environment.patience = patience(variables);
  environment.ca_folder = variables.text({"SSL_CERT_DIR"}).value_or("");
  environment.ca_file = variables.text({"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"})
                            .value_or(environment.ca_folder.empty() ? system_ca_file() : "");
  return environment;
}

}  // namespace weir::hub
