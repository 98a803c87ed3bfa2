// One libFuzzer program for every parser. FUZZ_TARGET names the one to run; `seeds/` has inputs for each.

#include "http/reader.hpp"
#include "kube/event_stream.hpp"
#include "kube/kubeconfig.hpp"
#include "offline/crds.hpp"
#include "offline/yaml.hpp"
#include "os/config_error.hpp"
#include "os/file.hpp"
#include "volume/parcel.hpp"

#include <sandboxclaim/core/base64.hpp>
#include <sandboxclaim/core/go_template.hpp>
#include <sandboxclaim/engine/introspection.hpp>
#include <sandboxclaim/machine/step.hpp>
#include <sandboxclaim/model/calls.hpp>
#include <sandboxclaim/model/decode_object.hpp>
#include <sandboxclaim/policy/bearer.hpp>
#include <sandboxclaim/policy/exit_message.hpp>
#include <sandboxclaim/policy/mount_roles.hpp>
#include <sandboxclaim/policy/promotion.hpp>
#include <sandboxclaim/policy/proxy/client_hello.hpp>
#include <sandboxclaim/policy/proxy/response.hpp>
#include <sandboxclaim/testing/memory_suffixes.hpp>
#include <sandboxclaim/testing/offline/review.hpp>
#include <sandboxclaim/testing/offline/scenario_reader.hpp>

#include <arpa/inet.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

namespace sandboxclaim::fuzz {
namespace {

void require(bool holds) {
    if (!holds) std::abort();
}

/// What comes before the next `|`.
std::string next_part(std::string_view& input) {
    std::string part(detail::take(input, input.find('|')));
    detail::take(input, 1);
    return part;
}

void durations(std::string_view input) {
    if (const auto length = parse_go_duration(input)) require(parse_go_duration(format_go_duration(*length)) == length);
    const auto time = parse_rfc3339(input);
    // An offset can carry a time out of the years that have four digits.
    if (time && !input.starts_with("0000") && !input.starts_with("9999"))
        require(parse_rfc3339(format_rfc3339(*time)) == time);
}

void quantities(std::string_view input) {
    const auto parsed = quantity::parse(input);
    if (!parsed) return;
    require(parsed->text() == input && input.find_first_not_of("0123456789+-.eEinumkKMGTP") == std::string::npos);
    const bool has_weight = input.substr(0, input.find_first_of("eE")).find_first_of("123456789") != std::string::npos;
    require(parsed->is_positive() == (has_weight && !input.starts_with('-')));
}

bool stays_inside(const std::string& path) {
    const std::string normal = std::filesystem::path(path).lexically_normal();
    return !normal.starts_with('/') && normal != ".." && !normal.starts_with("../");
}

void paths(std::string_view input) {
    const std::string path = next_part(input);
    const std::string id = next_part(input);
    if (is_clean_path(path) && conditions_to_stay_inside(path, id)) {
        require(stays_inside(std::filesystem::path(path).parent_path() / id));
    }
    const mount_role role{"role", path};
    if (!role_fault(role, {}).empty()) return;
    const auto mount = resolve_mount(role, id, std::string(input));
    if (!mount) return;
    require(stays_inside(mount->path) && std::filesystem::path(mount->path).lexically_normal() == mount->path);
    require(segments_of(mount->path).size() == segments_of(path).size());
    for (const std::string_view reserved : reserved_directories) {
        require(!is_within(mount->path, reserved) && !is_within(reserved, mount->path));
    }
}

void handles(std::string_view input) {
    if (is_handle(input)) require(is_clean_path(input) && segments_of(input).size() == 2);
    if (is_label_value(input)) require(is_plain_name(input));
    if (is_object_name(input)) {
        require(is_label_value(label_value_of(input)));
        require(is_service_name(sandbox_name_of(claim_name_prefix(input) + "xxxxx")));
    }
    require(abridge(input, 16).size() <= 16);
}

std::vector<std::string> events_in(std::string_view input, std::size_t chunk_bytes) {
    std::vector<std::string> found;
    kube::event_stream events(2048, [&](const json::object& event) { found.push_back(json::serialize(event)); });
    while (!input.empty() && events.feed(detail::take(input, chunk_bytes)).empty()) {
    }
    return found;
}

/// The events are the same wherever the chunks end, and each can be read as any kind.
void watches(std::string_view input) {
    require(events_in(input, input.size()) == events_in(input, 1 + input.size() % 13));
    kube::event_stream(input.size(), [](const json::object& event) {
        const json::value* object = event.if_contains("object");
        if (!object || !object->is_object()) return;
        for (const resource_info& kind : resource_table)
            require(decode_object(kind.type, object->get_object()) != nullptr);
    }).feed(input);
}

void kubeconfigs(std::string_view input) {
    // That setting would have a file of this machine read.
    if (input.contains("provideClusterInfo") && input.contains("authority:")) return;
    static const os::descriptor file(::memfd_create("kubeconfig", 0));
    require(::ftruncate(file.get(), 0) == 0 &&
            ::pwrite(file.get(), input.data(), input.size(), 0) == std::ssize(input));
    try {
        const kube::cluster_access access = kube::read_kubeconfig({fmt::format("/proc/self/fd/{}", file.get())});
        require(!access.server.host.empty() && (access.verify || access.authority.empty()));
    } catch (const config_error& error) {
        require(!std::string_view(error.what()).empty());
    }
}

/// From the bytes on the wire to a call, or a refusal that can be sent.
void requests(std::string_view input) {
    const auto reader = http::request_reader([](const http::head&) { return max_request_body_bytes; });
    http::progress state = reader->feed(detail::take(input, input.size() % 97));
    if (state == http::progress::in_head || state == http::progress::in_body) state = reader->feed(input);
    if (state != http::progress::complete && state != http::progress::in_body) return;
    const http::head& head = reader->message_head();
    if (const auto token = bearer_token(head.authorization)) {
        require(stated_expiry(*token).value_or(instant()) >= instant());
        static_cast<void>(claims_our_audience(*token));
    }
    const auto call = parse_call({head.method, head.target, {}, reader->take_body()});
    if (!call) require(kube::parse_object(to_reply(call.error()).body).has_value());
    if (const auto* acquire = call ? std::get_if<acquire_call>(&*call) : nullptr) {
        require(is_handle(acquire->handle) && is_label_value(acquire->session_id) &&
                is_object_name(acquire->agent_runtime));
    }
}

void parcels(std::string_view input) {
    try {
        require(volume::unpack_parcel(input, nullptr).tree.bytes <= std::ssize(input));
    } catch (const volume::job_error& error) {
        require(error.result() != volume_outcome::ok);
    }
}

void hosts(std::string_view input) {
    const testing::memory_suffixes suffixes;
    const std::string text(input);
    std::array<std::uint8_t, 16> bytes{};
    if (const auto address = ip_address::parse(input)) {
        require(::inet_pton(address->is_v6() ? AF_INET6 : AF_INET, text.c_str(), bytes.data()) == 1);
        require(std::equal(address->bytes().begin(), address->bytes().end(), bytes.begin()));
    }
    if (const auto rule = host_rule::parse(input, suffixes)) {
        require(*host_rule::parse(rule->text(), suffixes) == *rule);
        in_addr number{};
        require(::inet_aton(rule->host().c_str(), &number) == 0);
    }
}

/// Whatever the proxy sends a server, Beast reads as one request with nothing after it.
void proxied(std::string_view input) {
    if (const auto response = proxy::read_response(input); response && *response) {
        const auto again = proxy::message_head::read((*response)->forwarded_head + "x");
        require(again && (*again || again->error().why == proxy::outcome::head_too_large));
    }
    auto found = proxy::read_request(input);
    if (!found || !*found || (*found)->is_tunnel()) return;
    proxy::client_request& request = **found;
    const auto body = request.body.pass(input.substr(request.head_size));
    if (!body) return;
    const auto reader = http::request_reader([](const http::head&) { return max_request_body_bytes; });
    const http::progress state = reader->feed(request.forwarded_head + *body);
    if (state == http::progress::in_body) require(!request.body.is_complete());
    if (state == http::progress::complete) require(request.body.is_complete() && reader->take_unparsed().empty());
    require(state != http::progress::in_head);
}

/// More bytes never change a decision about a tunnel.
void hellos(std::string_view input) {
    const auto early = proxy::check_tunnel(input.substr(0, input.size() / 2), "a.com");
    const auto late = proxy::check_tunnel(input, "a.com");
    if (early) require(late && static_cast<bool>(*early) == static_cast<bool>(*late));
    if (late && *late) require(**late == "a.com");
}

/// A field's value is never read as a template, and whether one renders does not depend on the values.
void templates(std::string_view input) {
    const auto full = render_template(input, {{"A", "{{.B}}"}, {"B", "\x01"}});
    const auto empty = render_template(input, {{"A", ""}, {"B", ""}});
    require(static_cast<bool>(full) == static_cast<bool>(empty));
    require(full ? empty->size() <= input.size() : !full.error().message.empty());
    if (!input.contains("{{")) require(full && *full == input);
    if (full && input.find_first_of("B\x01") == std::string_view::npos) require(!full->contains('\x01'));
}

/// Whatever comes before a token, and wherever the message is cut, none of the token is copied.
void messages(std::string_view input) {
    const std::string copied = copied_message(std::string(input) + " eyJ\x02\x80\x81.\x80\x81");
    require(copied.size() <= 1024 && copied.find_first_of("\r\n") == std::string::npos);
    if (!input.contains('\x80')) require(!copied.contains('\x80'));
    require(from_base64(to_base64(input)) == input);
}

/// What a step reads from its workflow, its pod and a gateway.
void steps(std::string_view input) {
    require(!step::secret_in_text(std::string(input) + " Bearer 0123456789abcdefghij").empty());
    if (const auto told = step::read_report(input)) require(step::read_report(write_report(*told)).has_value());
    if (const auto gateway = step::gateway_address::parse(input)) require(gateway->port > 0);
    const auto token = step::token_in_form(input);
    if (const auto workspace = token ? step::workspace_of(*token) : std::nullopt)
        require(is_dns_label(workspace->namespace_) && is_dns_label(workspace->name));
}

/// Any text is refused with a cause, or is checked as manifests and scenarios.
void manifests(std::string_view input) {
    try {
        offline::inventory given(offline::schema_of_kind, "default");
        for (offline::document& one : offline::read_yaml(std::string(input), "input")) {
            if (offline::is_scenario(one)) {
                offline::scenario_reader(given).read(std::move(one));
            } else {
                given.add(std::move(one));
            }
        }
        for (const offline::finding& found : offline::check(given, {})) require(found.line > 0 && !found.cause.empty());
    } catch (const offline::yaml_error& error) {
        require(!std::string_view(error.what()).empty());
    }
}

}  // namespace
}  // namespace sandboxclaim::fuzz

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
    using namespace sandboxclaim::fuzz;
    static const auto target = [] {
        const std::map<std::string_view, void (*)(std::string_view)> targets{
            {"durations", durations}, {"quantities", quantities},   {"paths", paths},      {"handles", handles},
            {"watches", watches},     {"kubeconfigs", kubeconfigs}, {"hosts", hosts},      {"proxied", proxied},
            {"hellos", hellos},       {"requests", requests},       {"parcels", parcels},  {"manifests", manifests},
            {"steps", steps},         {"templates", templates},     {"messages", messages}};
        const char* const name = std::getenv("FUZZ_TARGET");  // NOLINT(concurrency-mt-unsafe): there is one thread.
        return targets.at(name ? name : "");
    }();
    target({data, size});
    return 0;
}
