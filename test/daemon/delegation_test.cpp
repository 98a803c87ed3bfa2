#include "auth/jose.hpp"
#include "auth/verifier.hpp"
#include "cli/run.hpp"
#include "support.hpp"
#include "web/session_api.hpp"

#include <sandboxclaim/policy/delegation.hpp>

#include <sstream>

namespace sandboxclaim::test {
namespace {

struct issuer : temporary_directory {
    static std::string set_of(const json::object& key) {
        return json::serialize(json::object{{"keys", json::array(1, auth::public_part(key))}});
    }
    static std::string token_of(const json::object& key) { return auth::sign_token({{"sub", "u"}}, key); }

    /// `serve` answers the request for keys that is expected, if one is.
    std::string judged(auth::verifier& keys, const std::string& token, const std::function<void()>& serve = {}) {
        std::string outcome;
        keys.verify(token, [&](const auto& payload) { outcome = payload ? "good" : name_of(payload.error().why); });
        REQUIRE(outcome.empty());
        if (serve) serve();
        await(loop, [&] { return !outcome.empty(); });
        return outcome;
    }

    int command(std::vector<const char*> arguments) {
        out.str("");
        arguments.insert(arguments.begin(), {"sandboxclaim", "token"});
        return cli::run(arguments, out, out);
    }

    net::event_loop loop;
    log_sink log = [](const log_record&) {};
    json::object first = auth::generate_key();
    json::object second = auth::generate_key();
    std::ostringstream out;
};

}  // namespace

TEST_CASE_FIXTURE(issuer, "only a whole token, signed by a listed key with a fixed algorithm, is good") {
    const json::array keys = auth::parse_keys("keys", "\xef\xbb\xbf" + set_of(first) + "\r\n");
    CHECK_FALSE(contains(set_of(first), "\"d\""));
    const std::string token = token_of(first);
    CHECK(*auth::verify_token(token, keys) == json::object{{"sub", "u"}});

    json::object impostor = second;
    impostor["kid"] = first.at("kid");
    const std::string payload = token.substr(token.find('.'), token.rfind('.') - token.find('.') + 1);
    const std::string other = auth::sign_token({{"sub", "v"}}, first);
    // The last three headers are {"alg":"none"}, {"alg":"HS256"} and {"alg":"RS256"}.
    for (const std::string& bad : std::vector<std::string>{
             "", "..", "\xff.\xff.\xff", token + ".", token.substr(0, token.rfind('.') + 1), token_of(second),
             token_of(impostor), other.substr(0, other.rfind('.')) + token.substr(token.rfind('.')),
             "eyJhbGciOiJub25lIn0" + payload, "eyJhbGciOiJIUzI1NiJ9" + token.substr(token.find('.')),
             "eyJhbGciOiJSUzI1NiJ9" + token.substr(token.find('.'))}) {
        CHECK_MESSAGE(!auth::verify_token(bad, keys), bad);
    }
    CHECK(contains(error_of([&] { token_of(auth::public_part(first)); }), "not a private"));
    CHECK(contains(error_of([&] { auth::parse_keys("keys", "[]"); }), "keys is not a JSON Web Key Set"));
}

TEST_CASE_FIXTURE(issuer, "a key file is followed as it rotates, and a broken one keeps the last keys") {
    auth::verifier keys(loop, {write("jwks", set_of(first))}, log);
    CHECK(judged(keys, token_of(first)) == "good");
    write("jwks", set_of(second));
    CHECK(judged(keys, token_of(first)) == "InvalidDelegation");
    write("jwks", "{");
    CHECK(judged(keys, token_of(second)) == "good");

    auth::verifier none(loop, {}, log);
    CHECK(judged(none, token_of(first)) == "InvalidDelegation");
    CHECK(
        contains(error_of([&] { const auth::verifier plain(loop, {"http://keys.invalid/jwks"}, log); }), "plain HTTP"));
}

TEST_CASE_FIXTURE(issuer, "keys from a URL are kept for a while, and fetched again for a token that none fits") {
    fake_server server(loop);
    auth::verifier keys(
        loop, {.location = "http://" + to_string(server.address()) + "/keys", .least_between_fetches = {}}, log);
    const auto serving = [&](int status, const std::string& body) {
        return [&server, status, body] {
            const received_request request = server.next_request();
            CHECK(request.text.starts_with("GET /keys "));
            request.from->respond(status, body);
        };
    };
    CHECK(judged(keys, token_of(first), serving(500, "")) == "Unavailable");
    CHECK(judged(keys, token_of(first), serving(200, set_of(first))) == "good");
    CHECK(judged(keys, token_of(first)) == "good");
    CHECK(judged(keys, token_of(second), serving(200, set_of(second))) == "good");
    CHECK(judged(keys, token_of(first), serving(200, set_of(second))) == "InvalidDelegation");
}

TEST_CASE_FIXTURE(issuer,
                  "keygen adds to the key set and overwrites no key, and mint makes a token that the daemon takes") {
    const std::string key = path() / "key";
    const std::string newer = path() / "newer";
    const std::string set = path() / "jwks";
    CHECK(command({"keygen", "--key", key.c_str(), "--jwks", set.c_str()}) == 0);
    CHECK(command({"keygen", "--key", key.c_str(), "--jwks", set.c_str()}) == 1);
    CHECK(command({"keygen", "--key", newer.c_str(), "--jwks", set.c_str()}) == 0);
    CHECK(std::filesystem::status(key).permissions() ==
          (std::filesystem::perms::owner_read | std::filesystem::perms::owner_write));
    const json::array keys = auth::parse_keys("set", read_file(set));
    CHECK(keys.size() == 2);

    CHECK(command({"mint", "--key", key.c_str(), "--session", "s", "--runtime", "r", "--workspace", "w"}) == 2);
    REQUIRE(command({"mint", "--key", key.c_str(), "--session", "s", "--runtime", "r", "--workspace", "w", "--user",
                     "abc"}) == 0);
    const std::string token = out.str().substr(0, out.str().size() - 1);
    const auto user = read_delegation(*auth::verify_token(token, keys), "sandboxclaim", loop.now());
    CHECK(fmt::format("{} {} {} {} {} {}", user->sub, user->sid, user->act.sub, user->wid, user->wrole, user->origin) ==
          "ba7816bf8f01cfea s r w editor oidc");
    CHECK_FALSE(
        read_delegation(*auth::verify_token(token, keys), "sandboxclaim", loop.now() + std::chrono::minutes(5)));
}

TEST_CASE_FIXTURE(issuer, "a session is gone only if session-api itself answers 404") {
    fake_server server(loop);
    web::session_api sessions(loop, {"http://" + to_string(server.address()) + "/{workspace}", write("token", "mine")},
                              log);
    const auto is_gone = [&](int status, const std::string& body) {
        std::optional<bool> answer;
        sessions.is_gone({{"team", "agents"}, "s1"}, [&](bool gone) { answer = gone; });
        const received_request request = server.next_request();
        CHECK(request.text.starts_with("GET /team/api/v1/sessions/s1 "));
        CHECK(contains(request.text, "Bearer mine"));
        request.from->respond(status, body);
        await(loop, [&] { return answer.has_value(); });
        return answer == true;
    };
    CHECK(is_gone(404, R"({"error":"session not found"})"));
    CHECK_FALSE(is_gone(404, "404 page not found"));
    for (const int status : {200, 400, 401, 500}) CHECK_FALSE(is_gone(status, R"({"error":"no"})"));
}

}  // namespace sandboxclaim::test
