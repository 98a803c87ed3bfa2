#include "../support/property.hpp"
#include "../support/yaml.hpp"

#include <sandboxclaim/core/base64.hpp>
#include <sandboxclaim/policy/enrolment.hpp>
#include <sandboxclaim/testing/connected_install.hpp>
#include <sandboxclaim/testing/json_tools.hpp>

#include <doctest/doctest.h>

namespace sandboxclaim::connections_test {
namespace {

std::string rendered(const std::string& text) {
    const auto made = render_template(text, {{"A", "a"}, {"Braces", "{{.A}}"}, {"None", ""}});
    return made ? *made : "refused: " + made.error().message;
}

TEST_CASE("a template gives what Go's would") {
    const string_map rows{{"", ""},
                          {"a } }} { b", "a } }} { b"},
                          {"-x={{.A}}{{ .A }}{{$.A}}", "-x=aaa"},
                          {"{{.Braces}}", "{{.A}}"},
                          {"{{if .A}}y{{else}}n{{end}}{{if .None}}y{{else}}n{{end}}", "yn"},
                          {"{{with .A}}[{{.}}{{$.A}}]{{end}}{{with .None}}{{.}}{{else}}{{.A}}{{end}}", "[aa]a"},
                          {"{{if .None}}{{if .A}}1{{else}}2{{end}}{{else}}3{{end}}", "3"},
                          {"{{with .A}}{{if .}}{{.}}{{end}}{{end}}", "a"},
                          {"x \n {{- .A -}} \t y {{.A}} z", "xay a z"}};
    for (const auto& [text, wanted] : rows) CHECK_MESSAGE(rendered(text) == wanted, text);
}

TEST_CASE("what lies outside the subset is refused, even in a branch that is not taken") {
    std::string deep;
    for (int level = 0; level < 17; ++level) deep.insert(0, "{{if .A}}").append("{{end}}");
    for (const std::string& text : std::vector<std::string>{
             "{{.B}}", "{{.A", "{{}}", "{{.}}", "{{-.A}}", "{{.A | len}}", "{{/* note */}}", "{{range .A}}{{end}}",
             "{{$x := .A}}", "{{if .A}}", "{{if}}{{end}}", "{{end}}", "{{else}}", "{{if .A}}{{else}}{{else}}{{end}}",
             "{{if .A}}{{else if .A}}{{end}}", "{{if .None}}{{.B}}{{end}}", "{{with .A}}{{.A}}{{end}}", deep})
        CHECK_MESSAGE(rendered(text).starts_with("refused: "), text);
    CHECK(rendered("{{.B}}") == "refused: \".B\" is none of if, with, else, end and the fields .A .Braces .None");
}

TEST_CASE("base64 has the standard's values, and gives back any bytes") {
    CHECK(to_base64("f") + to_base64("fo") + to_base64("foo") + to_base64("\xfb\xff") == "Zg==Zm8=Zm9v+/8=");
    CHECK(from_base64("-_8") == "\xfb\xff");
    test::check_property(200, [](const std::string& bytes) { RC_ASSERT(from_base64(to_base64(bytes)) == bytes); });
}

TEST_CASE("a container's message loses whatever looks like a token, a bearer value or a cookie") {
    const string_map rows{{"opening https://a.example/in failed after 12 attempt(s): refused",
                           "opening https://a.example/in failed after 12 attempt(s): refused"},
                          {"one\r\n\r\ntwo\x1b[0m", "one | two [0m"},
                          {"sent bearer  abc.def, got 401", "sent bearer [redacted] got 401"},
                          {"grant eyJhbGciOi.eyJzdWIi.c2ln-x_y is spent", "grant [redacted] is spent"},
                          {"Set-Cookie: a=b; c\nnext", "Set-Cookie: [redacted] | next"},
                          {"with sid=abc; theme=\"dark blue\" at /in?code=1&x=2",
                           "with sid=[redacted]; theme=[redacted] at /in?code=[redacted]&x=[redacted]"},
                          {R"(state {"name":"sid","value":"short"})", R"(state {"name":"sid","value: [redacted])"},
                          {"id 0123456789abcdef/AB== ends", "id [redacted] ends"}};
    for (const auto& [text, wanted] : rows) CHECK(copied_message(text) == wanted);
}

TEST_CASE("a message is cut after its redaction, between characters") {
    std::string words;
    while (words.size() < 1012) words += "\xc3\xa9 ";
    const std::string copied = copied_message(words + "0123456789abcdef0123456789 " + words);
    CHECK(copied.size() <= 1024);
    CHECK(copied.ends_with(" [redact..."));
    CHECK(copied_message("xxx" + words + words).ends_with(" ..."));
}

std::string fitted(const std::string& connection, const std::string& class_changes = "{}",
                   const std::string& daemon = "elsewhere") {
    json::object spec = test::yaml(
        "{image: x, env: [{name: HOME, value: /home/}, {name: GOPATH, value: '/opt/go:/home/go/path'}], connections: "
        "[{role: r, session: {stateFile: /home/state}}], "
        "filesystem: {workspace: {mountPath: /work}, scratch: [{name: home, mountPath: /home}, {name: deep, mountPath: "
        "/var/deep}]}}");
    testing::merge_patch(spec, test::yaml(class_changes));
    const sandbox_class offered{{{.name = "c", .namespace_ = "team"}}, decode<class_spec>(spec)};
    json::object wanted = test::yaml("{hosts: [a.example.com]}");
    testing::merge_patch(wanted, test::yaml(connection));
    const sandbox_connection bound{{{.name = "n", .namespace_ = "team"}}, decode<connection_spec>(wanted)};

    sandbox_claim claim;
    claim.spec.connections = {{"r", "n"}};
    const auto made = outfit_of(claim, offered, {{"n", &bound}},
                                {.chosen = testing::with_connections({}),
                                 .has_grant_port = true,
                                 .user = "system:serviceaccount:" + daemon + ":d"});
    return made ? "accepted" : fmt::format("{}: {}", name_of(made.error().why), made.error().message);
}

TEST_CASE("a Connection that is unsafe or does not fit is refused even if no schema stopped it") {
    const auto secret = [](const std::string& fields) { return "{secret: {name: s, key: k, " + fields + "}}"; };
    const string_map rows{{"{}", "accepted"},
                          {"{hosts: []}", "at least one host"},
                          {"{hosts: [a.example.com, 10.0.0.1]}", "spec.hosts.1"},
                          {"{hosts: ['*.github.io']}", "public suffix"},
                          {"{secret: {name: s, key: k, variable: A}, browserSession: {}}", "not both"},
                          {"{secret: {name: sandboxclaim-authority, key: k, variable: A}}", "daemon's own"},
                          {"{secret: {name: enrol-1-sandbox-enrolment, key: k, variable: A}}", "daemon's own"},
                          {secret("variable: A, file: /a"), "exactly one"},
                          {secret("variable: no_proxy"), "may not be no_proxy"},
                          {secret("variable: GOPATH"), "the class sets GOPATH"},
                          {secret("file: relative"), "must start with"},
                          {secret("file: ~/../etc/passwd"), "must start with"},
                          {secret("file: ~/.config/gh/hosts.yml"), "accepted"},
                          {secret("file: ~/gopher"), "accepted"},
                          {secret("file: ~/go/env"), "GOPATH points into /home/go"},
                          {secret("file: /home/go/env"), "GOPATH points into /home/go"},
                          {secret("file: /work/.netrc"), "in the workspace"},
                          {secret("file: /var"), "scratch volume deep"},
                          {secret("file: /home/state"), "stateFile"},
                          {"{browserSession: {}}", "needs signInURL"},
                          {"{browserSession: {signInURL: 'https://a.example.com/in?next=/'}}", "accepted"},
                          {"{browserSession: {signInURL: 'https://a.example.com:8443/'}}", "does not open"},
                          {"{browserSession: {signInURL: 'https://a.example.com@b.example.com/'}}", "does not open"},
                          {"{browserSession: {signInURL: 'file://a.example.com/'}}", "does not open"},
                          {"{browserSession: {signedOutURLs: ['https://a.example.com/a,b']}}", "%2C"}};
    for (const auto& [connection, wanted] : rows)
        CHECK_MESSAGE(fitted(connection).contains(wanted), connection, " gave ", fitted(connection));
    CHECK(fitted(secret("file: ~/.netrc"), "{env: null}").ends_with("the class sets no HOME"));
    CHECK(fitted(secret("variable: A"), "{}", "team").ends_with("which has its keys"));
}

}  // namespace
}  // namespace sandboxclaim::connections_test
