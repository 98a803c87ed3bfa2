#include "auth/grants.hpp"

#include "auth/certificates.hpp"
#include "auth/jose.hpp"
#include "os/config_error.hpp"
#include "os/file.hpp"

#include <string>
#include <string_view>
#include <utility>

namespace sandboxclaim::auth {

grants::grants(const grant_options& options, const authority& own, bool serves_tls)
    : own_(own), serves_tls_(serves_tls), has_own_key_(!options.key_file.empty()) {
    if (const std::string& file = options.store_authority_file; !file.empty()) {
        outside_authority_ = certificates_in(os::read_config_file("--session-store-ca", file));
        if (outside_authority_.empty()) throw config_error("--session-store-ca: " + file + " holds no certificate");
    }
    if (!has_own_key_) return;
    const json::array keys =
        parse_keys("--grant-key " + options.key_file, os::read_config_file("--grant-key", options.key_file));
    if (keys.size() != 1) throw config_error("--grant-key: " + options.key_file + " must hold one key");
    use(keys.front().as_object());
}

void grants::reload() {
    if (!has_own_key_ && !own_.own().key.empty()) use(key_from_pem(own_.own().key));
}

void grants::use(json::object key) {
    // Throws here, and not at each later use.
    sign_token({}, key);
    public_keys_ = json::array(1, public_part(key));
    key_ = std::move(key);
}

std::string grants::sign(const json::object& payload) const {
    return sign_token(payload, key_);
}

result<json::object> grants::verify(std::string_view token) const {
    auto payload = verify_token(token, public_keys_);
    if (payload) return payload;
    return refusal{reason::unauthenticated, "the grant is not one of this daemon's"};
}

}  // namespace sandboxclaim::auth
