#include "auth/jose.hpp"

#include "kube/json.hpp"
#include "os/config_error.hpp"

#include <boost/json/serialize.hpp>
#include <fmt/core.h>
#include <openssl/pem.h>

#include <jansson.h>
extern "C" {
#include <jose/b64.h>
#include <jose/jwk.h>
#include <jose/jws.h>
#include <jose/openssl.h>
}

#include <memory>

namespace sandboxclaim::auth {
namespace {

using boost::json::object;
using kube::text_field;
using jansson_value = std::unique_ptr<json_t, void (*)(json_t*)>;

jansson_value owned(json_t* value) {
    return {value, json_decref};
}

jansson_value to_jansson(const object& value) {
    return owned(json_loads(boost::json::serialize(value).c_str(), 0, nullptr));
}

/// Empty for anything but an object.
object from_jansson(const jansson_value& value) {
    std::string text(json_dumpb(value.get(), nullptr, 0, JSON_COMPACT), '\0');
    json_dumpb(value.get(), text.data(), text.size(), JSON_COMPACT);
    return kube::parse_object(text).value_or(object());
}

object decode_part(std::string_view base64url) {
    const jansson_value text = owned(json_stringn(base64url.data(), base64url.size()));
    return text ? from_jansson(owned(jose_b64_dec_load(text.get()))) : object();
}

/// Without one, libjose writes its errors to standard error.
std::shared_ptr<jose_cfg_t> quiet() {
    std::shared_ptr<jose_cfg_t> config(jose_cfg(), jose_cfg_decref);
    jose_cfg_set_err_func(config.get(), [](void*, const char*, int, std::uint64_t, const char*, va_list) {}, nullptr);
    return config;
}

/// The key's type fixes the algorithm, so a token cannot have a public key used as a shared secret.
std::string_view algorithm_of(const object& key) {
    if (text_field(key, "kty") == "RSA") return "RS256";
    return text_field(key, "kty") == "EC" && text_field(key, "crv") == "P-256" ? "ES256" : "";
}

}  // namespace

boost::json::array parse_keys(std::string_view role, std::string_view text) {
    if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
    object set = kube::parse_object(text).value_or(object());
    if (set.contains("kty")) set = object{{"keys", boost::json::array(1, set)}};
    const boost::json::array* keys = set["keys"].if_array();
    if (keys && std::ranges::all_of(*keys, &boost::json::value::is_object)) return *keys;
    throw config_error(fmt::format("{} is not a JSON Web Key Set", role));
}

result<object> verify_token(std::string_view token, const boost::json::array& keys) {
    const auto invalid = [](const char* problem) {
        return refusal{reason::invalid_delegation, fmt::format("the delegation token {}", problem)};
    };
    if (std::ranges::count(token, '.') != 2) return invalid("is not a signed JWT");
    const std::size_t first = token.find('.');
    const std::size_t last = token.rfind('.');
    const std::string_view payload = token.substr(first + 1, last - first - 1);
    const object header = decode_part(token.substr(0, first));
    const std::string algorithm = text_field(header, "alg");
    if (algorithm != "ES256" && algorithm != "RS256") return invalid("must be signed with ES256 or RS256");
    if (header.contains("crit")) return invalid("has critical extensions");

    const jansson_value signed_parts = to_jansson(
        {{"protected", token.substr(0, first)}, {"payload", payload}, {"signature", token.substr(last + 1)}});
    for (const boost::json::value& entry : keys) {
        const object& key = entry.as_object();
        const bool named_otherwise = header.contains("kid") && key.contains("kid") && header.at("kid") != key.at("kid");
        if (named_otherwise || algorithm_of(key) != algorithm || !signed_parts) continue;
        if (jose_jws_ver(quiet().get(), signed_parts.get(), nullptr, to_jansson(key).get(), false))
            return decode_part(payload);
    }
    return invalid("was not signed by a key of --delegation-jwks");
}

object generate_key() {
    const jansson_value made = to_jansson({{"alg", "ES256"}});
    if (!jose_jwk_gen(nullptr, made.get())) throw std::runtime_error("libjose cannot make a key");
    json_object_set_new(made.get(), "kid", jose_jwk_thp(nullptr, made.get(), "S256"));
    return from_jansson(made);
}

object key_from_pem(const std::string& pem) {
    const std::unique_ptr<BIO, decltype(&BIO_free)> text(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())),
                                                         &BIO_free);
    const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(
        PEM_read_bio_PrivateKey(text.get(), nullptr, nullptr, nullptr), &EVP_PKEY_free);
    if (!key) throw config_error("the key is not in PEM");
    return from_jansson(owned(jose_openssl_jwk_from_EVP_PKEY(quiet().get(), key.get())));
}

object public_part(const object& key) {
    const jansson_value copy = to_jansson(key);
    if (!jose_jwk_pub(nullptr, copy.get())) throw std::runtime_error("libjose cannot read the key");
    return from_jansson(copy);
}

std::string sign_token(const object& payload, const object& key) {
    object header{{"alg", algorithm_of(key)}, {"typ", "JWT"}};
    if (key.contains("kid")) header["kid"] = key.at("kid");
    const jansson_value token = owned(json_object());
    json_object_set_new(token.get(), "payload", jose_b64_enc_dump(to_jansson(payload).get()));
    if (!key.contains("d") ||
        !jose_jws_sig(quiet().get(), token.get(), to_jansson({{"protected", header}}).get(), to_jansson(key).get())) {
        throw config_error("the key is not a private ES256 or RS256 key");
    }
    const object parts = from_jansson(token);
    return fmt::format("{}.{}.{}", text_field(parts, "protected"), text_field(parts, "payload"),
                       text_field(parts, "signature"));
}

}  // namespace sandboxclaim::auth
