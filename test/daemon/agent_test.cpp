#include "auth/certificates.hpp"
#include "support.hpp"
#include "volume/agent_server.hpp"
#include "volume/agents.hpp"
#include "volume/wire.hpp"
#include "web/site.hpp"

#include <sandboxclaim/policy/volume_agent.hpp>

#include <list>

namespace sandboxclaim::test {
namespace {

/// Namespace `team`'s agent, and a daemon's way to it.
struct agent_pair {
    agent_pair() {
        const net::key_pair identity = auth::issue_for_server(authority, {volume_agent_host("team")});
        credentials.write("tls.crt", identity.certificate);
        credentials.write("tls.key", identity.key);
        credentials.write("ca.crt", authority.certificate);
        agent = std::make_unique<volume::agent_server>(
            loop, volume::agent_options{{"127.0.0.1", 0}, credentials.path(), root.path()}, [](const log_record&) {});
        address = agent->listener().address();
    }

    template <class Job>
    volume_reply perform(Job asked, const std::string& namespace_ = "team") {
        std::vector<volume_reply> replies;
        daemon.perform({{"ws", namespace_}, std::move(asked), loop.now(), to_string(address)},
                       [&](const volume_reply& reply) { replies.push_back(reply); });
        await(loop, [&] { return !replies.empty(); });
        return replies.front();
    }

    net::event_loop loop;
    net::key_pair authority = auth::make_authority();
    temporary_directory credentials;
    temporary_directory root;
    std::unique_ptr<volume::agent_server> agent;
    net::endpoint address;
    volume::agents daemon{loop, [this] { return authority; }};
    work_record work{.claim = "c", .sandbox_id = "id", .directory = "sandboxes/c", .target = "projects/p"};
};

}  // namespace

TEST_CASE_FIXTURE(agent_pair, "a volume agent prepares, promotes, lists and reads as the export does") {
    REQUIRE(perform(job::prepare{work}).ok());
    const std::string large(std::size_t{3} * 1024 * 1024, '\n');
    root.write("ws/team/sandboxes/c/large", large);
    const volume_reply promoted = perform(job::promote{work, job::occasion::requested});
    const promotion made = std::get<promotion>(promoted.value);
    CHECK(made.moved);
    CHECK(promoted.usage.value_or(volume_usage{}).capacity_bytes > 0);
    CHECK(read_file(root.path() / "ws/team/projects/p/.arena/HEAD") == made.version);
    CHECK(std::get<version_listing>(perform(job::versions{job::version_operation::list, work.target}).value).head ==
          made.version);
    CHECK(std::get<volume_survey>(perform(job::survey{}).value).records == std::vector{work});
    const parcel piece =
        std::get<parcel>(perform(job::versions{job::version_operation::read, work.target, made.version}).value);
    CHECK(piece.bytes.size() > max_parcel_bytes / 2);
    CHECK(perform(job::versions{job::version_operation::write, "projects/q", "upload", piece.bytes}).ok());
    CHECK(perform(job::inspect{"nothing"}).result == volume_outcome::missing);
}

TEST_CASE_FIXTURE(agent_pair, "many jobs at once share a few connections") {
    int answered = 0;
    for (int at = 0; at < 200; ++at) {
        daemon.perform({{"ws", "team"}, job::inspect{std::to_string(at)}, loop.now(), to_string(address)},
                       [&](const volume_reply& reply) { answered += reply.result == volume_outcome::missing ? 1 : 0; });
    }
    await(loop, [&] { return answered == 200; });
    CHECK(agent->listener().open_connections() <= 4);
}

TEST_CASE_FIXTURE(agent_pair, "a job goes to no other namespace's agent, and is marked as unsent") {
    const volume_reply misdirected = perform(job::prepare{work}, "other");
    CHECK(misdirected.unreached);
    CHECK(std::filesystem::is_empty(root.path()));
    agent.reset();
    CHECK(perform(job::survey{}).unreached);
}

TEST_CASE_FIXTURE(agent_pair, "a volume agent answers only a client certificate from its authority") {
    // A site has to outlive the loop's last run.
    std::list<web::site> callers;
    const auto status_for = [&](const net::key_pair& identity) {
        const kube::cluster_access access{.server = address,
                                          .tls_server_name = volume_agent_host("team"),
                                          .authority = {authority.certificate},
                                          .client_certificate = {identity.certificate},
                                          .client_key = {identity.key}};
        int status = -1;
        callers.emplace_back(loop, "agent", access, kube::client_limits{})
            .send({"POST", std::string(volume::jobs_route), volume::write_job({{"ws", "team"}, job::survey{}})},
                  [&](const kube::http_result& result) { status = result.status; });
        await(loop, [&] { return status >= 0; });
        return status;
    };
    CHECK(status_for(auth::issue_for_client(authority)) == 200);
    CHECK(status_for({}) == 0);
    CHECK(status_for(auth::issue_for_client(auth::make_authority())) == 0);
    CHECK(status_for(auth::issue_for_server(authority, {volume_agent_host("other")})) == 0);
}

TEST_CASE("every job crosses the wire whole, whatever bytes its names hold") {
    const work_record work{.claim = "c\xff\n\"", .directory = "d", .requested_by = requester{"u"}, .unproven = true};
    const std::vector<decltype(volume_request::job)> jobs{
        job::prepare{work, true, true},
        job::inspect{"a/b"},
        job::promote{work, job::occasion::last},
        job::keep{work},
        job::forget{work},
        job::survey{},
        job::tidy{{"a"}, {"b"}, {"c"}},
        job::versions{job::version_operation::import_upload, "t", "n", std::string("\n\0{", 3)}};
    CHECK(jobs.size() == std::variant_size_v<decltype(volume_request::job)>);
    for (const auto& asked : jobs) {
        const volume_request request{{"ws", "team"}, asked, instant(std::chrono::seconds(1'800'000'000))};
        CHECK(volume::read_job(volume::write_job(request)) == request);
    }
    CHECK_FALSE(volume::read_job(R"({"kind":"promote","fields":{"when":"Sometime"}})").has_value());
    CHECK_FALSE(volume::read_job(R"({"kind":"shred","fields":{}})").has_value());
}

TEST_CASE("a reply that is not an agent's, or would unpack to too much, is a passing failure") {
    std::string swollen = R"({"result":"Ok","kind":"survey","fields":{"records":[{})";
    for (int at = 0; at < 200'000; ++at) swollen += ",{}";
    for (const std::string& reply :
         {std::string(), std::string("<html>"), std::string(R"({"result":"Ok"})"), swollen + "]}}"})
        CHECK(volume::read_job_reply(reply).result == volume_outcome::unavailable);
    volume_survey large;
    large.directories.resize(volume::most_surveyed_directories + 1, {"sandboxes/a", instant()});
    CHECK(std::get<volume_survey>(volume::read_job_reply(volume::write_job_reply({.value = large})).value)
              .directories.size() == volume::most_surveyed_directories);
    large.records.resize(volume::most_surveyed_records + 1);
    const auto sampled =
        std::get<volume_survey>(volume::read_job_reply(volume::write_job_reply({.value = large})).value);
    CHECK(sampled.records.size() == volume::most_surveyed_records);
    CHECK(sampled.directories.empty());
}

TEST_CASE("only certificates are taken from a file that is to be published") {
    const net::key_pair one = auth::make_authority();
    const net::key_pair other = auth::issue_for_client(one);
    CHECK(auth::certificates_in(one.key + one.certificate + other.key + other.certificate) ==
          one.certificate + other.certificate);
    CHECK(contains(error_of([&] { auth::issue_for_client({one.certificate, other.key}); }),
                   "is not a PEM certificate with its"));
}

}  // namespace sandboxclaim::test
