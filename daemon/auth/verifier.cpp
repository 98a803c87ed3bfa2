#include "auth/verifier.hpp"

#include "auth/jose.hpp"
#include "os/config_error.hpp"
#include "os/file.hpp"
#include "os/sha256.hpp"

namespace sandboxclaim::auth {
namespace {

constexpr const char* key_flag = "--delegation-jwks";

boost::json::array read_keys(const std::string& path) {
    return parse_keys(fmt::format("{} {}", key_flag, path), os::read_config_file(key_flag, path));
}

template <class Load>
result<boost::json::array> attempt(Load load) {
    try {
        return load();
    } catch (const config_error& error) {
        return refusal{reason::unavailable, error.what()};
    }
}

}  // namespace

verifier::verifier(net::event_loop& loop, key_source source, log_sink log)
    : loop_(loop), source_(std::move(source)), log_(std::move(log)), reader_(loop) {
    if (source_.location.contains("://")) {
        const kube::client_limits limits{.connect_timeout = std::chrono::seconds(5),
                                         .reply_timeout = std::chrono::seconds(5),
                                         .max_reply_bytes = std::size_t{1024} * 1024};
        site_.emplace(loop, "key server", web::access_to(key_flag, source_.location, source_.allow_plain_http), limits,
                      log_);
    } else if (!source_.location.empty()) {
        keys_ = read_keys(source_.location);
        loaded_at_ = loop.now();
    }
}

void verifier::verify(std::string token, payload_handler on_verified) {
    result<boost::json::object> payload = refusal{
        reason::invalid_delegation, fmt::format("the daemon has no {}, so it takes no delegation token", key_flag)};
    if (site_ && loop_.now() < loaded_at_ + source_.fresh_for) payload = verify_token(token, keys_);
    if (payload || source_.location.empty()) {
        loop_.post([payload, on_verified = std::move(on_verified)] { on_verified(payload); });
        return;
    }
    waiting_.emplace_back(std::move(token), std::move(on_verified));
    if (waiting_.size() == 1)
        delay_ = loop_.call_at(site_ ? tried_at_ + source_.least_between_fetches : instant(), [this] { load(); });
}

std::string verifier::sha256(std::string_view text) const {
    return os::sha256_hex(text);
}

void verifier::load() {
    tried_at_ = loop_.now();
    if (!site_) {
        reader_.run<loaded_keys>([path = source_.location] { return attempt([&] { return read_keys(path); }); },
                                 [this](const loaded_keys& loaded) { on_loaded(loaded); });
        return;
    }
    site_->send({.method = "GET"}, [this](const kube::http_result& reply) {
        on_loaded(attempt([&] {
            if (reply.status == 200) return parse_keys(fmt::format("the reply of {}", key_flag), reply.body);
            throw config_error(reply.failure.empty() ? fmt::format("{} answered {}", key_flag, reply.status)
                                                     : reply.failure);
        }));
    });
}

void verifier::on_loaded(const loaded_keys& loaded) {
    if (loaded) {
        keys_ = *loaded;
        loaded_at_ = loop_.now();
    } else {
        log_({log_level::warning, "delegation keys not loaded", {{"cause", loaded.error().message}}});
    }
    const bool usable = loaded || loop_.now() < loaded_at_ + source_.stale_for;
    for (const auto& [token, on_verified] : std::exchange(waiting_, {})) {
        on_verified(usable ? verify_token(token, keys_)
                           : refusal{reason::unavailable,
                                     "the delegation keys cannot be loaded; the daemon's log has the cause"});
    }
}

}  // namespace sandboxclaim::auth
