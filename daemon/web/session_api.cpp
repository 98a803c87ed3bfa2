#include "web/session_api.hpp"

#include "kube/json.hpp"
#include "os/config_error.hpp"

#include <boost/algorithm/string/replace.hpp>

namespace sandboxclaim::web {

session_api::session_api(net::event_loop& loop, session_api_options options, log_sink log)
    : loop_(loop), options_(std::move(options)), log_(std::move(log)) {
    // So that a wrong setting stops the daemon as it starts.
    const site trial(loop_, "session-api", access_for({"workspace", "namespace"}), {});
}

kube::cluster_access session_api::access_for(const content_volume& volume) const {
    std::string url = boost::replace_all_copy(options_.url, "{workspace}", volume.workspace);
    boost::replace_all(url, "{namespace}", volume.namespace_);
    kube::cluster_access access = access_to("--session-api-url", url, options_.allow_plain_http);
    access.token_file = options_.token_file;
    return access;
}

void session_api::is_gone(session_query query, std::function<void(bool)> on_reply) {
    const auto answer = [log = log_, on_reply = std::move(on_reply)](const kube::http_result& result) {
        // A 404 without session-api's own error comes from something else, such as a wrong URL.
        const auto body = result.status == 404 ? kube::parse_object(result.body) : std::nullopt;
        const bool gone = body && body->contains("error");
        if (!gone && result.status != 200) {
            log({log_level::warning,
                 "session not looked up",
                 {{"status", std::to_string(result.status)}, {"cause", result.failure}}});
        }
        on_reply(gone);
    };
    try {
        if (!is_label_value(query.session)) throw config_error("the directory is not named as a session is");
        const kube::client_limits limits{.reply_timeout = std::chrono::seconds(10),
                                         .max_reply_bytes = std::size_t{16} * 1024 * 1024};
        site& server = sites_.try_emplace(query.volume, loop_, "session-api", access_for(query.volume), limits, log_)
                           .first->second;
        server.send({.method = "GET", .target = "/api/v1/sessions/" + query.session}, answer);
    } catch (const config_error& error) {
        loop_.post([answer, cause = std::string(error.what())] { answer({.failure = cause}); });
    }
}

}  // namespace sandboxclaim::web
