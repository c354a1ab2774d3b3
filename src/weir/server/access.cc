#include "weir/server/access.h"

#include <openssl/crypto.h>
#include <openssl/sha.h>

#include <array>

#include "weir/base/text.h"

namespace weir {
namespace {

auto digest_of(std::string_view key) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(key.data()), key.size(), digest.data());
  return digest;
}

// Comparing digests hides the secret's length too.
bool is_key(const std::optional<std::string>& secret, std::string_view key) {
  if (!secret || key.empty()) return false;
  return CRYPTO_memcmp(digest_of(*secret).data(), digest_of(key).data(), SHA256_DIGEST_LENGTH) == 0;
}

std::unexpected<Error> unknown_key(std::string_view wanted, std::string_view key) {
  return fail(Code::unauthenticated, "{}; send the {} as 'Authorization: Bearer KEY'",
              key.empty() ? "the request has no key" : "the key is wrong", wanted);
}

}  // namespace

Status Access::allow(Role needed, std::string_view key) const {
  if (needed == Role::anyone) return {};
  if (needed == Role::user) {
    if (!api_key || is_key(api_key, key) || is_key(admin_key, key)) return {};
    return unknown_key("API key", key);
  }
  if (is_key(admin_key, key) || (!admin_key && !api_key && loopback)) return {};
  if (!admin_key) {
    return fail(Code::forbidden, "this is off until the server is started with --admin-key, as {}",
                loopback ? "it has an --api-key" : "it can be reached from other machines");
  }
  if (!is_key(api_key, key)) return unknown_key("admin key", key);
  return fail(Code::forbidden, "this takes the admin key, not the API key");
}

std::string_view presented_key(std::string_view authorization, std::string_view x_api_key) {
  constexpr std::string_view kScheme = "Bearer ";
  const bool bearer = equal_ignoring_case(authorization.substr(0, kScheme.size()), kScheme);
  return trim(bearer ? authorization.substr(kScheme.size()) : x_api_key);
}

}  // namespace weir
