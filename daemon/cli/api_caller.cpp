#include "cli/api_caller.hpp"

#include "os/config_error.hpp"
#include "os/file.hpp"

#include <sandboxclaim/policy/bearer.hpp>

#include <boost/algorithm/string/trim.hpp>

namespace sandboxclaim::cli {
namespace {

constexpr auto progress_interval = std::chrono::milliseconds(500);
constexpr const char* clear_line = "\r\x1b[K";
/// The call's own deadline bounds each try, and the files are read again for each.
constexpr kube::client_limits caller_limits{.connect_timeout = std::chrono::seconds(5),
                                            .reply_timeout = std::chrono::hours(1),
                                            .credential_reload_interval = {},
                                            .max_reply_bytes = std::size_t{4} * 1024 * 1024};

kube::cluster_access access_for(const caller_options& options) {
    if (options.url.empty()) throw config_error("set SANDBOXCLAIM_URL, or give --url");
    if (options.token_file.empty()) throw config_error("set SANDBOXCLAIM_TOKEN_FILE, or give --token-file");
    kube::cluster_access access = web::access_to("--url", options.url, options.insecure_http);
    access.authority.file = options.authority_file;
    access.token_file = options.token_file;
    return access;
}

std::string delegation_line(const std::string& file) {
    const auto token =
        bearer_token("Bearer " + boost::algorithm::trim_copy(os::read_config_file("the delegation token", file)));
    if (!token) throw config_error(file + " does not hold one token");
    return fmt::format("{}: {}\r\n", delegation_header, *token);
}

}  // namespace

api_caller::api_caller(caller_options options, const console& streams, std::string activity)
    : options_(std::move(options)),
      streams_(streams),
      activity_(std::move(activity)),
      daemon_(waits_.loop(), "daemon", access_for(options_), caller_limits) {
    if (streams_.err_is_terminal) ticker_ = waits_.loop().call_after(progress_interval, [this] { show_progress(); });
}

api_caller::~api_caller() {
    if (streams_.err_is_terminal) streams_.err << clear_line << std::flush;
}

client_answer api_caller::send(const client_call& call, instant deadline) {
    const bool delegates = call.needs_user && !options_.delegation_file.empty();
    const auto result = waits_.result_of<kube::http_result>([&](const auto& done) {
        daemon_.send({.method = "POST",
                      .target = call.path,
                      .body = json::serialize(call.body),
                      .headers = delegates ? delegation_line(options_.delegation_file) : "",
                      .patience = deadline - waits_.now()},
                     done);
    });
    client_answer answer = result.failure.empty() ? client_answer::of({result.status, result.body})
                                                  : client_answer::unanswered(result.failure);
    trouble_ = answer.text("message");
    return answer;
}

void api_caller::show_progress() {
    const auto waited = std::chrono::floor<std::chrono::seconds>(waits_.now() - began_);
    // Within a line of 80 columns, since only the last line is cleared.
    const std::string line =
        fmt::format("{}: {}s{}{}", activity_, waited.count(), trouble_.empty() ? "" : ", ", trouble_);
    streams_.err << clear_line << one_line(abridge(line, 79)) << std::flush;
    ticker_ = waits_.loop().call_after(progress_interval, [this] { show_progress(); });
}

}  // namespace sandboxclaim::cli
