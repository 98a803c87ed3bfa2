#pragma once

#include "web/site.hpp"

#include <sandboxclaim/ports/crypto.hpp>

#include <optional>
#include <vector>

namespace sandboxclaim::auth {

struct key_source {
    /// A file or a URL. Empty means that no token is good.
    std::string location{};
    bool allow_plain_http{};
    /// How long keys from a URL are used before they are fetched again. A file is read for each token.
    duration fresh_for = std::chrono::minutes(1);
    /// A token that no key fits has them fetched at once, but not more often than this.
    duration least_between_fetches = std::chrono::seconds(1);
    /// How long the last keys stay in use while newer ones cannot be had.
    duration stale_for = std::chrono::minutes(15);
};

/// The crypto port, with delegation keys that follow their source as it rotates them.
class verifier final : public crypto_port {
public:
    /// Throws `config_error` for a wrong URL, or a file that cannot be used.
    verifier(net::event_loop& loop, key_source source, log_sink log);

    void verify(std::string token, payload_handler on_verified) override;
    std::string sha256(std::string_view text) const override;

private:
    using loaded_keys = result<boost::json::array>;

    void load();
    void on_loaded(const loaded_keys& loaded);

    net::event_loop& loop_;
    key_source source_;
    log_sink log_;
    std::optional<web::site> site_;
    boost::json::array keys_;
    instant loaded_at_;
    instant tried_at_;
    std::vector<std::pair<std::string, payload_handler>> waiting_;
    subscription delay_;
    net::worker reader_;
};

}  // namespace sandboxclaim::auth
