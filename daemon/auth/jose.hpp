#pragma once

#include <sandboxclaim/core/result.hpp>

#include <boost/json/value.hpp>

#include <string>
#include <string_view>

/// JSON Web Tokens, by libjose.
namespace sandboxclaim::auth {

/// The keys of a JWK Set, or a lone JWK, as people save them. Throws `config_error`, calling the text `role`.
boost::json::array parse_keys(std::string_view role, std::string_view text);

/// The payload of a token that one of `keys` signed, with ES256 or RS256.
result<boost::json::object> verify_token(std::string_view token, const boost::json::array& keys);

/// A private ES256 key, named by its thumbprint.
boost::json::object generate_key();
/// A private key in PEM, as a JWK. Throws `config_error`.
boost::json::object key_from_pem(const std::string& pem);

boost::json::object public_part(const boost::json::object& key);

/// Throws `config_error` if the key cannot sign.
std::string sign_token(const boost::json::object& payload, const boost::json::object& key);

}  // namespace sandboxclaim::auth
