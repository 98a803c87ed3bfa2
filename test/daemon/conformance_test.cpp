// What the engine relies on a cluster port for. It runs on the in-memory cluster or, where CONFORMANCE_KUBECONFIG names
// an empty namespace of a cluster with the chart's CRDs, on that one through the daemon's client.

#include "kube/client.hpp"
#include "support.hpp"

#include <sandboxclaim/render/metadata.hpp>
#include <sandboxclaim/testing/memory_cluster.hpp>
#include <sandboxclaim/testing/memory_collector.hpp>

#include <cstdlib>

namespace sandboxclaim::test {
namespace {

using testing::value_in;

class any_cluster {
public:
    any_cluster() {
        const char* const kubeconfig = std::getenv("CONFORMANCE_KUBECONFIG");  // NOLINT(concurrency-mt-unsafe)
        if (!kubeconfig) return;
        const auto access = kube::find_access({.kubeconfig_flag = kubeconfig});
        namespace_ = access.namespace_;
        real_ = std::make_unique<kube::client>(loop_, access, [](const log_record&) {});
    }

    struct watched {
        std::vector<json::object> events;
        std::optional<cluster_reply> end;
        subscription stream;
    };

    cluster_port& port() { return real_ ? *real_ : static_cast<cluster_port&>(memory_); }
    object_key key(resource type, const std::string& name = {}) const { return {type, namespace_, name}; }

    void wait_until(const std::function<bool()>& happened) {
        if (real_) await(loop_, happened);
        for (int turn = 0; turn < 100 && !happened(); ++turn) clock_.advance(std::chrono::milliseconds(100));
        REQUIRE(happened());
    }

    cluster_reply send(const cluster_request& request) {
        std::optional<cluster_reply> reply;
        port().send(request, [&](const cluster_reply& given) { reply = given; });
        CHECK_FALSE(reply.has_value());
        wait_until([&] { return reply.has_value(); });
        return reply.value_or(cluster_reply{});
    }

    json::object sent(const cluster_request& request) {
        cluster_reply reply = send(request);
        REQUIRE_MESSAGE(reply.result == outcome::ok, reply.message);
        return std::move(reply.body);
    }

    /// A custom resource that has a status.
    json::object registry(object_meta metadata) const {
        metadata.namespace_ = namespace_;
        json::object object = manifest(resource::registry, metadata, json::object{{"note", "first"}});
        object["status"] = json::object{{"note", "first"}};
        return object;
    }

    json::object create(const json::object& object) { return sent({verb::create, testing::key_of(object), object}); }

    json::object patch(const object_key& target, std::string_view text) {
        return sent({verb::patch, target, json::parse(text).as_object()});
    }

    /// Ends after a second.
    std::unique_ptr<watched> watch(resource type, const std::string& selector, const json::value& version) {
        auto seen = std::make_unique<watched>();
        seen->stream = port().watch(
            {key(type), selector, std::string(version.as_string()), std::chrono::seconds(1)},
            [&events = seen->events](const json::object& event) {
                if (event.at("type") != "BOOKMARK") events.push_back(event);
            },
            [&end = seen->end](const cluster_reply& reply) { end = reply; });
        return seen;
    }

    /// A real server has dropped its first versions by the time that it is ready.
    void drop_history() { server_.compact(); }
    bool is_real() const { return real_ != nullptr; }

private:
    testing::virtual_clock clock_;
    testing::memory_server server_{clock_};
    testing::memory_cluster memory_{server_, clock_};
    testing::memory_collector collector_{server_, clock_};
    net::event_loop loop_;
    std::unique_ptr<kube::client> real_;
    std::string namespace_ = "team";
};

json::value version_in(const json::object& object) {
    return value_in(object, "/metadata/resourceVersion");
}

json::object with(json::object object, std::string_view patch) {
    testing::merge_patch(object, json::parse(patch).as_object());
    return object;
}

}  // namespace

TEST_CASE_FIXTURE(any_cluster, "conformance: a create sets the metadata, drops the status, and takes a name once") {
    MESSAGE("on ", std::string(is_real() ? "a real API server" : "the in-memory cluster"));
    CHECK(send({verb::get, key(resource::registry, "made")}).result == outcome::not_found);
    const json::object made = create(registry({.name = "made"}));
    const object_meta meta = testing::metadata_of(made);
    CHECK((!meta.uid.empty() && meta.generation == 1 && meta.creation_timestamp && !made.contains("status")));
    CHECK(sent({verb::get, key(resource::registry, "made")}) == made);
    CHECK(send({verb::create, key(resource::registry, "made"), registry({.name = "made"})}).result ==
          outcome::already_exists);

    const object_meta generated = testing::metadata_of(create(registry({.generate_name = "made-"})));
    CHECK((generated.name.starts_with("made-") && generated.name.size() == 10));
    CHECK(is_older(meta.resource_version, generated.resource_version));
}

TEST_CASE_FIXTURE(any_cluster, "conformance: an update needs the present version, and spec and status go apart") {
    const object_key target = key(resource::registry, "updated");
    const json::object first = create(registry({.name = "updated"}));
    CHECK(version_in(sent({verb::update, target, first})) == version_in(first));

    const char* const both = R"({"spec": {"note": "second"}, "status": {"note": "second"}})";
    const json::object second = sent({verb::update_status, target, with(first, both)});
    CHECK((value_in(second, "/spec/note") == "first" && value_in(second, "/status/note") == "second"));
    CHECK(value_in(second, "/metadata/generation") == 1);
    for (const verb action : {verb::update, verb::update_status}) {
        CHECK(send({action, target, first}).result == outcome::conflict);
        CHECK(send({action, target, with(second, R"({"metadata": {"uid": "another"}})")}).result == outcome::conflict);
        CHECK(send({action, target, with(second, R"({"metadata": {"resourceVersion": null}})")}).result ==
              outcome::rejected);
    }
    const json::object third =
        sent({verb::update, target, with(second, R"({"spec": {"note": "third"}, "status": null})")});
    CHECK((value_in(third, "/status/note") == "second" && value_in(third, "/metadata/generation") == 2));

    sent({verb::remove, target});
    CHECK(send({verb::update_status, target, third}).result == outcome::not_found);
}

TEST_CASE_FIXTURE(any_cluster, "conformance: a patch merges, and can carry a version") {
    const object_key target = key(resource::registry, "patched");
    const json::object first = create(registry({.name = "patched", .labels = {{"a", "1"}, {"b", "1"}}}));
    const json::object second =
        patch(target, R"({"metadata": {"labels": {"a": null, "c": "1"}}, "status": {"note": "x"}})");
    CHECK((testing::metadata_of(second).labels == string_map{{"b", "1"}, {"c", "1"}}));
    CHECK((value_in(second, "/metadata/generation") == 1 && !second.contains("status")));
    const json::object guard{{"metadata", json::object{{"resourceVersion", version_in(first)}}}};
    CHECK(send({verb::patch, target, guard}).result == outcome::conflict);
    CHECK(send({verb::patch, key(resource::registry, "missing"), guard}).result == outcome::not_found);
}

TEST_CASE_FIXTURE(any_cluster, "conformance: a delete has preconditions, waits for finalizers, and takes dependents") {
    const object_key target = key(resource::registry, "deleted");
    const auto first = decode<api_object>(create(registry({.name = "deleted", .finalizers = {"test.example/hold"}})));
    create(registry({.name = "dependent", .owner_references = {reference_to(resource::registry, first)}}));
    const auto remove = [&](const json::object& preconditions) {
        return send({verb::remove, target, {{"preconditions", preconditions}}});
    };
    patch(target, R"({"metadata": {"labels": {"a": "1"}}})");
    CHECK(remove({{"uid", "another"}}).result == outcome::conflict);
    CHECK(remove({{"resourceVersion", first.metadata.resource_version}}).result == outcome::conflict);

    const auto lingering = decode<api_object>(remove({{"uid", first.metadata.uid}}).body);
    CHECK((lingering.deleting() && lingering.metadata.generation == 2));
    const json::object more = json::parse(R"({"metadata": {"finalizers": ["test.example/more"]}})").as_object();
    CHECK(send({verb::patch, target, more}).result == outcome::rejected);
    const auto last = decode<api_object>(patch(target, R"({"metadata": {"finalizers": []}})"));
    CHECK((last.deleting() && last.metadata.finalizers.empty()));
    CHECK(remove({}).result == outcome::not_found);

    // The collector of a real cluster takes a while to learn of a new kind.
    for (int look = 0; look < 60 && send({verb::get, key(resource::registry, "dependent")}).result == outcome::ok;
         ++look) {
        const auto pause = watch(resource::registry, "a=none", json::string(last.metadata.resource_version));
        wait_until([&] { return pause->end.has_value(); });
    }
    CHECK(send({verb::get, key(resource::registry, "dependent")}).result == outcome::not_found);
}

TEST_CASE_FIXTURE(any_cluster, "conformance: a list is selected, in order of name, and of one moment on every page") {
    const auto add = [&](int number, const char* mark) {
        create(manifest(
            resource::ended_record,
            {.name = fmt::format("listed-{:03}", number), .namespace_ = key({}).namespace_, .labels = {{"mark", mark}}},
            json::object(), "data"));
    };
    for (int number = list_page_size + 1; number >= 0; --number) add(number, number == 0 ? "no" : "yes");
    cluster_request request{.action = verb::list, .key = key(resource::ended_record), .label_selector = "mark=yes"};
    const json::object first = sent(request);
    CHECK(std::ssize(first.at("items").as_array()) == list_page_size);
    CHECK(value_in(first, "/items/0/metadata/name") == "listed-001");
    add(999, "yes");
    request.continue_token = value_in(first, "/metadata/continue").as_string();
    const json::object second = sent(request);
    CHECK((second.at("items").as_array().size() == 1 && version_in(second) == version_in(first)));
    CHECK(decode<page_metadata>(second.at("metadata").as_object()).continue_.empty());
}

TEST_CASE_FIXTURE(any_cluster, "conformance: a watch goes on from a version, follows its selector, and ends in time") {
    const object_key target = key(resource::registry, "watched");
    const json::value start = version_in(create(registry({.name = "watched"})));
    patch(target, R"({"metadata": {"labels": {"mark": "yes"}}})");
    patch(target, R"({"spec": {"note": "second"}})");
    const json::value left_at = version_in(patch(target, R"({"metadata": {"labels": null}})"));
    patch(target, R"({"metadata": {"labels": {"mark": "yes"}}})");
    sent({verb::remove, target});
    const auto seen = watch(resource::registry, "mark=yes", start);
    wait_until([&] { return seen->end.has_value(); });
    CHECK(seen->end.value_or(cluster_reply{outcome::unknown}).result == outcome::ok);
    std::string types;
    std::string version(start.as_string());
    for (const json::object& event : seen->events) {
        types += std::string(event.at("type").as_string()) + " ";
        const std::string next(value_in(event, "/object/metadata/resourceVersion").as_string());
        CHECK(is_older(std::exchange(version, next), next));
    }
    CHECK(types == "ADDED MODIFIED DELETED ADDED DELETED ");
    CHECK(value_in(seen->events.at(2), "/object/metadata/resourceVersion") == left_at);

    drop_history();
    const auto late = watch(resource::registry, "", "1");
    wait_until([&] { return !late->events.empty(); });
    CHECK((late->events.front().at("type") == "ERROR" && value_in(late->events.front(), "/object/code") == 410));
}

TEST_CASE_FIXTURE(any_cluster,
                  "conformance: a Service gets an address, and a Deployment's annotations are a generation") {
    const object_meta named{.name = "built-in", .namespace_ = key({}).namespace_};
    const json::object service =
        create(manifest(resource::service, named, json::parse(R"({"ports": [{"port": 80}]})")));
    CHECK(value_in(service, "/spec/clusterIP").as_string().starts_with("10.96."));
    create(manifest(resource::deployment, named, json::parse(R"({"replicas": 0, "selector": {"matchLabels": {"a": "b"}},
        "template": {"metadata": {"labels": {"a": "b"}}, "spec": {"containers": [{"name": "c", "image": "i"}]}}})")));
    const object_key target = key(resource::deployment, named.name);
    CHECK(value_in(patch(target, R"({"metadata": {"labels": {"a": "1"}}})"), "/metadata/generation") == 1);
    CHECK(value_in(patch(target, R"({"metadata": {"annotations": {"a": "1"}}})"), "/metadata/generation") == 2);
}

TEST_CASE_FIXTURE(any_cluster, "conformance: reviews answer without storing, and a request past its time is not sent") {
    const json::object spec{{"token", "made-up"}, {"audiences", json::array{api_audience}}};
    const json::object review =
        sent({verb::create, {resource::token_review}, manifest(resource::token_review, {}, spec)});
    CHECK_FALSE(decode<token_review>(review).status.authenticated);
    json::object who = manifest(resource::self_review, {}, nullptr);
    who.erase("spec");
    CHECK_FALSE(
        decode<self_review>(sent({verb::create, {resource::self_review}, who})).status.user_info.username.empty());

    const object_key target = key(resource::registry, "late");
    CHECK(send({.action = verb::create, .key = target, .body = registry({.name = "late"}), .not_after = instant()})
              .result == outcome::unavailable);
    CHECK(send({verb::get, target}).result == outcome::not_found);
}

}  // namespace sandboxclaim::test
