#include "weir/server/http/channel.h"

namespace weir::http {

Result<std::unique_ptr<TlsContext>> make_tls_context(const TlsIdentity& identity) {
  auto context = std::make_unique<TlsContext>(TlsContext::tls_server);
  SSL_CTX_set_min_proto_version(context->native_handle(), TLS1_2_VERSION);
  // OpenSSL would otherwise ask the terminal for an encrypted key's password.
  context->set_password_callback([](std::size_t, auto) { return std::string(); });
  boost::system::error_code error;
  if (context->use_certificate_chain(boost::asio::buffer(identity.certificates), error)) {
    return invalid("--tls-cert is not a usable PEM certificate: {}", error.message());
  }
  if (context->use_private_key(boost::asio::buffer(identity.key), TlsContext::pem, error) ||
      SSL_CTX_check_private_key(context->native_handle()) != 1) {
    return invalid("--tls-key is not the certificate's key, as unencrypted PEM{}",
                   error ? ": " + error.message() : "");
  }
  return context;
}

}  // namespace weir::http
