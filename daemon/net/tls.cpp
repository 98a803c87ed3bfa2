#include "net/tls.hpp"

#include "os/config_error.hpp"

#include <boost/asio/ssl/context.hpp>

namespace sandboxclaim::net {
namespace {

namespace ssl = boost::asio::ssl;
using boost::asio::buffer;

std::shared_ptr<ssl::context> make_context(ssl::context::method method) {
    auto context = std::make_shared<ssl::context>(method);
    SSL_CTX* const native = context->native_handle();
    SSL_CTX_set_min_proto_version(native, TLS1_2_VERSION);
    // HTTP frames its own messages, so a missing close_notify hides no truncation.
    SSL_CTX_set_options(native, SSL_OP_IGNORE_UNEXPECTED_EOF | SSL_OP_NO_RENEGOTIATION);
    SSL_CTX_set_mode(native, SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set_session_cache_mode(native, SSL_SESS_CACHE_OFF);
    // Without a callback, OpenSSL asks the terminal for the password of an encrypted key.
    context->set_password_callback([](std::size_t, ssl::context::password_purpose) { return std::string(); });
    return context;
}

void present(ssl::context& context, const key_pair& identity) {
    boost::system::error_code error;
    if (context.use_certificate_chain(buffer(identity.certificate), error)) {
        throw config_error("the certificate is not usable PEM: " + error.message());
    }
    if (context.use_private_key(buffer(identity.key), ssl::context::pem, error) ||
        SSL_CTX_check_private_key(context.native_handle()) != 1) {
        throw config_error("the private key is not unencrypted PEM that matches the certificate");
    }
}

void trust(ssl::context& context, const std::string& authorities) {
    context.set_verify_mode(ssl::verify_peer);
    // As in kubectl, an intermediate certificate may be the anchor.
    X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(context.native_handle()), X509_V_FLAG_PARTIAL_CHAIN);
    boost::system::error_code error;
    if (authorities.empty()) {
        context.set_default_verify_paths();
    } else if (context.add_certificate_authority(buffer(authorities), error)) {
        throw config_error("the certificate authority is not usable PEM: " + error.message());
    }
}

}  // namespace

tls_context client_tls(const client_tls_settings& settings) {
    const auto context = make_context(ssl::context::tls_client);
    if (settings.verify) trust(*context, settings.authorities);
    if (settings.identity != key_pair{}) present(*context, settings.identity);
    return {context, context->native_handle()};
}

tls_context server_tls(const key_pair& identity, const std::string& client_authorities) {
    const auto context = make_context(ssl::context::tls_server);
    present(*context, identity);
    if (!client_authorities.empty()) {
        trust(*context, client_authorities);
        context->set_verify_mode(ssl::verify_peer | ssl::verify_fail_if_no_peer_cert);
        // Every connection shows its certificate.
        SSL_CTX_set_options(context->native_handle(), SSL_OP_NO_TICKET);
        SSL_CTX_set_num_tickets(context->native_handle(), 0);
    }
    return {context, context->native_handle()};
}

}  // namespace sandboxclaim::net
