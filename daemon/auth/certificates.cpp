#include "auth/certificates.hpp"

#include "os/config_error.hpp"
#include "os/sha256.hpp"

#include <fmt/format.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <arpa/inet.h>

#include <functional>
#include <memory>

namespace sandboxclaim::auth {
namespace {

using owned_certificate = std::unique_ptr<X509, decltype(&X509_free)>;
using owned_key = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;
using owned_buffer = std::unique_ptr<BIO, decltype(&BIO_free)>;

owned_buffer buffer_over(const std::string& text) {
    return {BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), &BIO_free};
}

owned_certificate next_certificate(const owned_buffer& from) {
    return {PEM_read_bio_X509(from.get(), nullptr, nullptr, nullptr), &X509_free};
}

std::string written_by(const std::function<void(BIO*)>& write) {
    const owned_buffer memory(BIO_new(BIO_s_mem()), &BIO_free);
    write(memory.get());
    std::string text(BIO_ctrl_pending(memory.get()), '\0');
    BIO_read(memory.get(), text.data(), static_cast<int>(text.size()));
    return text;
}

using extension_list = std::vector<std::pair<int, std::string>>;

/// With no issuer, it signs itself.
net::key_pair make_signed(const std::string& title, extension_list extensions, X509* issuer, EVP_PKEY* issuer_key) {
    const owned_key key(EVP_EC_gen("P-256"), &EVP_PKEY_free);
    const owned_certificate owned(X509_new(), &X509_free);
    X509* const made = owned.get();
    const std::string serial = os::random_hex();
    const std::string subject = fmt::format("sandboxclaim {} {}", title, serial.substr(16, 8));
    X509_set_version(made, X509_VERSION_3);
    ASN1_INTEGER_set_uint64(X509_get_serialNumber(made), std::stoull(serial.substr(0, 15), nullptr, 16) + 1);
    // For a node whose clock is behind.
    X509_gmtime_adj(X509_getm_notBefore(made), -86400);
    ASN1_TIME_set_string(X509_getm_notAfter(made), "99991231235959Z");
    X509_NAME_add_entry_by_txt(X509_get_subject_name(made), "CN", MBSTRING_ASC,
                               reinterpret_cast<const unsigned char*>(subject.c_str()), -1, -1, 0);
    X509_set_issuer_name(made, X509_get_subject_name(issuer ? issuer : made));
    X509_set_pubkey(made, key.get());

    X509V3_CTX context{};
    X509V3_set_ctx(&context, issuer ? issuer : made, made, nullptr, nullptr, 0);
    extensions.emplace_back(NID_subject_key_identifier, "hash");
    if (issuer) extensions.emplace_back(NID_authority_key_identifier, "keyid");
    for (const auto& [kind, value] : extensions) {
        X509_EXTENSION* const extension = X509V3_EXT_conf_nid(nullptr, &context, kind, value.c_str());
        if (!extension) throw config_error("a certificate cannot hold " + value);
        X509_add_ext(made, extension, -1);
        X509_EXTENSION_free(extension);
    }
    if (X509_sign(made, issuer ? issuer_key : key.get(), EVP_sha256()) == 0)
        throw config_error("the authority's key cannot sign");
    return {written_by([&](BIO* out) { PEM_write_bio_X509(out, made); }), written_by([&](BIO* out) {
                PEM_write_bio_PrivateKey(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
            })};
}

net::key_pair issue(const net::key_pair& authority, const std::string& role, extension_list extensions) {
    const owned_certificate issuer = next_certificate(buffer_over(authority.certificate));
    const auto no_password = [](char*, int, int, void*) { return 0; };
    const owned_key key(PEM_read_bio_PrivateKey(buffer_over(authority.key).get(), nullptr, no_password, nullptr),
                        &EVP_PKEY_free);
    if (!issuer || !key || X509_check_private_key(issuer.get(), key.get()) != 1)
        throw config_error("the authority is not a PEM certificate with its unencrypted key");
    extensions.insert(extensions.end(), {{NID_basic_constraints, "critical,CA:FALSE"},
                                         {NID_key_usage, "critical,digitalSignature"},
                                         {NID_ext_key_usage, role + "Auth"}});
    return make_signed(role, std::move(extensions), issuer.get(), key.get());
}

bool is_address(const std::string& name) {
    in6_addr ignored{};
    return ::inet_pton(AF_INET, name.c_str(), &ignored) == 1 || ::inet_pton(AF_INET6, name.c_str(), &ignored) == 1;
}

}  // namespace

net::key_pair make_authority() {
    return make_signed("authority",
                       {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"}, {NID_key_usage, "critical,keyCertSign"}},
                       nullptr, nullptr);
}

net::key_pair issue_for_server(const net::key_pair& authority, const std::vector<std::string>& names) {
    std::vector<std::string> typed;
    typed.reserve(names.size());
    for (const std::string& name : names) typed.push_back((is_address(name) ? "IP:" : "DNS:") + name);
    return issue(authority, "server", {{NID_subject_alt_name, fmt::format("{}", fmt::join(typed, ","))}});
}

net::key_pair issue_for_client(const net::key_pair& authority) {
    return issue(authority, "client", {});
}

std::string certificates_in(const std::string& pem) {
    const owned_buffer from = buffer_over(pem);
    std::string text = written_by([&](BIO* out) {
        while (const owned_certificate one = next_certificate(from)) PEM_write_bio_X509(out, one.get());
    });
    // The end of the text counts as an error, which TLS on this thread would take for its own.
    ERR_clear_error();
    return text;
}

}  // namespace sandboxclaim::auth
