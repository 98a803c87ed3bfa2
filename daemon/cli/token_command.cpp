#include "auth/jose.hpp"
#include "cli/commands.hpp"
#include "cli/durations.hpp"
#include "os/config_error.hpp"
#include "os/file.hpp"
#include "os/sha256.hpp"

#include <sandboxclaim/policy/delegation.hpp>
#include <sandboxclaim/policy/identity.hpp>

namespace sandboxclaim::cli {
namespace {

struct keygen_flags {
    std::string key;
    std::string key_set;
};

struct mint_flags {
    std::string key;
    std::string user;
    duration lifetime = std::chrono::minutes(5);
    delegation token{.iss = settings().delegation_issuer,
                     .aud = json::string(delegation_audience),
                     .wrole = "editor",
                     .origin = std::string(verified_origin)};
};

void keygen(const keygen_flags& flags, std::ostream& out) {
    // The older keys stay, so that their tokens are good until they are taken out by hand.
    json::array keys;
    if (std::filesystem::exists(flags.key_set))
        keys = auth::parse_keys(flags.key_set, os::read_config_file("--jwks", flags.key_set));
    if (std::filesystem::weakly_canonical(flags.key) == std::filesystem::weakly_canonical(flags.key_set)) {
        throw config_error("--key and --jwks must be two files");
    }
    const json::object key = auth::generate_key();
    keys.emplace_back(auth::public_part(key));
    os::write_new_file(flags.key, json::serialize(key) + "\n", 0600);

    const std::string draft = flags.key_set + "." + os::random_hex();
    os::write_new_file(draft, json::serialize(json::object{{"keys", keys}}) + "\n", 0644);
    std::filesystem::rename(draft, flags.key_set);
    out << fmt::format("Wrote the private key to {}, and added its public key to {}.\n", flags.key, flags.key_set);
}

/// Adds the times, and signs.
template <class Token>
std::string signed_now(Token token, const mint_flags& flags) {
    const json::array keys = auth::parse_keys(flags.key, os::read_config_file("--key", flags.key));
    if (keys.size() != 1) throw config_error(flags.key + " must hold one key");
    const auto now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now()).time_since_epoch();
    token.exp = std::chrono::ceil<std::chrono::seconds>(now + flags.lifetime).count();
    json::object payload = encode(token).as_object();
    payload["iat"] = now.count();
    return auth::sign_token(payload, keys.front().as_object());
}

void mint(const mint_flags& flags, std::ostream& out) {
    delegation token = flags.token;
    if (!flags.user.empty()) token.sub = pseudonym_from(os::sha256_hex(flags.user));
    if (token.sub.empty()) throw config_error("give --user or --subject");
    out << signed_now(token, flags) << '\n';
}

void mint_identity(const mint_flags& flags, std::ostream& out) {
    const delegation& given = flags.token;
    const person token{.iss = given.iss,
                       .aud = json::string(identity_audience),
                       .sub = flags.user,
                       .vuid = given.sub.empty() ? pseudonym_from(os::sha256_hex(flags.user)) : given.sub,
                       .workspace = given.wid,
                       .wrole = given.wrole};
    out << signed_now(token, flags) << '\n';
}

void add_common_flags(CLI::App& command, mint_flags& flags) {
    command.add_option("--key", flags.key, "A private key from keygen")->type_name("FILE")->required();
    command.add_option("--workspace", flags.token.wid, "The Workspace of the namespace")->type_name("NAME")->required();
    command.add_option("--role", flags.token.wrole, "The user's role in that Workspace")
        ->check(CLI::IsMember(std::vector<std::string>(workspace_roles.begin(), workspace_roles.end())))
        ->capture_default_str();
    command.add_option("--issuer", flags.token.iss, "As serve has it")->capture_default_str();
    add_duration(command, "--lifetime", flags.lifetime, "How long the token is good for");
}

void add_identity(CLI::App& parent, const console& streams) {
    const auto flags = std::make_shared<mint_flags>();
    CLI::App& command = *parent.add_subcommand("identity", "Print a token that lets a person enrol");
    add_common_flags(command, *flags);
    command.add_option("--user", flags->user, "The person, as mint has them")->type_name("ID")->required();
    command.add_option("--subject", flags->token.sub, "Their subject, if mint is given one")->type_name("TEXT");
    command.footer("Example:\n  sandboxclaim token identity --key delegation.key --user ID --workspace team");
    command.callback([flags, streams] { mint_identity(*flags, streams.out); });
}

void add_keygen(CLI::App& parent, const console& streams) {
    const auto flags = std::make_shared<keygen_flags>();
    CLI::App& command = *parent.add_subcommand("keygen", "Make a signing key, and add it to a key set");
    command.add_option("--key", flags->key, "Where the private key goes; never overwritten")
        ->type_name("FILE")
        ->required();
    command.add_option("--jwks", flags->key_set, "The key set for serve --delegation-jwks")
        ->type_name("FILE")
        ->required();
    command.footer("Example:\n  sandboxclaim token keygen --key delegation.key --jwks delegation.jwks");
    command.callback([flags, streams] { keygen(*flags, streams.out); });
}

void add_mint(CLI::App& parent, const console& streams) {
    const auto flags = std::make_shared<mint_flags>();
    delegation& token = flags->token;
    CLI::App& command = *parent.add_subcommand("mint", "Print a token that lets a runtime act for a user");
    add_common_flags(command, *flags);
    auto* const user =
        command.add_option("--user", flags->user, "The user, whose pseudonym becomes the subject")->type_name("ID");
    command.add_option("--subject", token.sub, "The subject itself, which fills {user}")
        ->type_name("TEXT")
        ->excludes(user);
    command.add_option("--session", token.sid, "The sessionId of the acquire")->type_name("ID")->required();
    command.add_option("--runtime", token.act.sub, "The AgentRuntime that will call")->type_name("NAME")->required();
    command.add_option("--origin", token.origin, "How the user was identified")->capture_default_str();
    command.footer(
        "Example:\n  sandboxclaim token mint --key delegation.key --user ID --session chat-1 --runtime my-agent "
        "--workspace team");
    command.callback([flags, streams] { mint(*flags, streams.out); });
}

}  // namespace

void add_token(CLI::App& program, const console& streams) {
    CLI::App& command = *program.add_subcommand("token", "Delegation keys and tokens, for an install with no issuer");
    command.require_subcommand(1);
    command.footer("Example:\n  sandboxclaim token keygen --key delegation.key --jwks delegation.jwks");
    add_keygen(command, streams);
    add_mint(command, streams);
    add_identity(command, streams);
}

}  // namespace sandboxclaim::cli
