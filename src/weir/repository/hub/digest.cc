#include "weir/repository/hub/digest.h"

#include <openssl/evp.h>

#include <array>
#include <fstream>
#include <memory>
#include <span>

#include "weir/repository/hub/retry.h"

namespace weir::hub {

Result<std::string> digest(const std::filesystem::path& path, const File& file,
                           const std::stop_token& stop) {
  const bool in_git = file.lfs_sha256.empty();
  const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> state(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  if (!state || EVP_DigestInit(state.get(), in_git ? EVP_sha1() : EVP_sha256()) != 1) {
    return fail(Code::internal, "OpenSSL can't compute {}", in_git ? "SHA-1" : "SHA-256");
  }
  if (in_git) {
    const std::string header = std::format("blob {}", file.size) + '\0';
    EVP_DigestUpdate(state.get(), header.data(), header.size());
  }

  std::string block(std::size_t{1} << 20, '\0');
  std::ifstream input(path, std::ios::binary);
  while (input) {
    if (stop.stop_requested()) return stopped();
    input.read(block.data(), std::ssize(block));
    EVP_DigestUpdate(state.get(), block.data(), static_cast<std::size_t>(input.gcount()));
  }
  if (!input.eof()) return fail(Code::internal, "can't read {}", path.string());

  std::array<unsigned char, EVP_MAX_MD_SIZE> hash{};
  unsigned size = 0;
  EVP_DigestFinal(state.get(), hash.data(), &size);
  std::string hex;
  for (const unsigned char byte : std::span(hash).first(size)) hex += std::format("{:02x}", byte);
  return hex;
}

}  // namespace weir::hub
