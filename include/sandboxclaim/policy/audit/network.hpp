#pragma once

#include <sandboxclaim/model/standing.hpp>
#include <sandboxclaim/policy/audit/finding.hpp>
#include <sandboxclaim/policy/egress.hpp>
#include <sandboxclaim/policy/network_words.hpp>

#include <boost/json/parse.hpp>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace sandboxclaim {

struct audit_options {
    std::string gateway_namespace = standing::peer_values().namespace_;
    /// Of the gateway's pods, since a policy sees a connection after its Service has rewritten it.
    std::int32_t gateway_port = standing::peer_values().port;
    /// The selector of the gateway's Service, if that is known.
    string_map gateway_labels{};
    /// For files from before there is a pod: its template stands in for it.
    bool pod_may_be_absent{};
};

/// A way out that a step may not have, though another workspace may.
struct egress_opening {
    audit_finding finding{};
    bool is_to_named_namespaces{};
    /// For a range from the egress catalog, as the policy records it. Empty if a port is not on that record.
    std::string last_approved_day{};
};

/// What a namespace's policies together allow one pod. They only add up, so each rule can be judged alone.
class network_audit {
public:
    audit_findings inward;
    /// Whatever goes beyond the gateway and DNS.
    std::vector<egress_opening> outward;
    bool reaches_gateway = false;
    bool reaches_dns = false;

    network_audit(const object_key& pod, const string_map& labels, const std::vector<json::value>& policies,
                  audit_options options)
        : namespace_(pod.namespace_), options_(std::move(options)) {
        for (const json::value& policy : policies) add_policy(json_field(policy), labels);
        const auto unguarded = [&](std::string_view type, std::string_view effect) {
            return audit_finding{
                audit_code::open_policy, to_string(pod), "metadata.labels",
                fmt::format("no NetworkPolicy selects the pod for {}, so {}", type, effect),
                fmt::format("add one with podSelector {{}} and {} in its policyTypes, as workspace render does", type)};
        };
        if (!guards_ingress_) inward.push_back(unguarded("Ingress", "anything may connect to it"));
        if (guards_egress_) return;
        outward.push_back({unguarded("Egress", "it may connect to anything")});
        reaches_gateway = reaches_dns = true;
    }

private:
    using names = std::set<std::string>;

    /// Nothing if the peer may be anywhere. Only a namespace's name is known, since anyone may give it other labels.
    std::optional<names> namespaces_of(const k8s::policy_peer& peer) const {
        if (peer.ip_block) return std::nullopt;
        if (!peer.namespace_selector) return names{namespace_};
        std::vector<label_requirement> by_name = peer.namespace_selector->match_expressions;
        std::erase_if(by_name, [](const label_requirement& one) { return one.key != label::namespace_name; });
        const string_map& exact = peer.namespace_selector->match_labels;
        if (const auto name = exact.find(label::namespace_name); name != exact.end())
            by_name.push_back({name->first, "In", {name->second}});
        const auto listing = std::ranges::find(by_name, "In", &label_requirement::operator_);
        if (listing == by_name.end()) return std::nullopt;
        names found(listing->values.begin(), listing->values.end());
        const label_selector all{.match_expressions = by_name};
        std::erase_if(found, [&](const std::string& name) { return !all.matches({{label::namespace_name, name}}); });
        return found;
    }

    static bool is_only(const k8s::policy_port& port, std::string_view protocol, std::int32_t number) {
        return port.protocol == protocol && port.port == number_or_name(number) &&
               port.end_port.value_or(number) == number;
    }

    /// A name may stand for any number.
    static bool may_cover(const k8s::policy_port& port, std::string_view protocol, std::int32_t number) {
        const std::int32_t* first = port.port ? std::get_if<std::int32_t>(&*port.port) : nullptr;
        return port.protocol == protocol && (!first || (*first <= number && number <= port.end_port.value_or(*first)));
    }

    /// Unless its podSelector contradicts the Service's. Nothing is known of the gateway's other labels.
    bool may_select_gateway(const k8s::policy_peer* peer) const {
        if (!peer || !peer->pod_selector) return true;
        const string_map& known = options_.gateway_labels;
        label_selector decidable = *peer->pod_selector;
        std::erase_if(decidable.match_labels, [&](const auto& one) { return !known.contains(one.first); });
        std::erase_if(decidable.match_expressions, [&](const auto& one) { return !known.contains(one.key); });
        return decidable.matches(known);
    }

    bool is_approved(const k8s::policy_peer* peer, const std::string& place, const k8s::policy_port& port) const {
        return (place == options_.gateway_namespace && is_only(port, "TCP", options_.gateway_port) &&
                may_select_gateway(peer)) ||
               (place == dns_namespace && (is_only(port, "UDP", dns_port) || is_only(port, "TCP", dns_port)));
    }

    /// By range.
    using approvals = std::multimap<std::string, standing::external_egress>;

    static approvals approvals_on(const json_field& policy) {
        boost::system::error_code ignored;
        const json::value listed =
            json::parse(policy["metadata"]["annotations"][standing::approvals_annotation].text(), ignored);
        approvals found;
        for (const json_field& one : json_field(listed).items())
            found.emplace(one["cidr"].text(), one.as<standing::external_egress>());
        return found;
    }

    /// The last on which every one of the ports is approved. No ports means all, which nothing approves.
    static std::string last_day_of(const std::string& cidr, const std::vector<k8s::policy_port>& ports,
                                   const approvals& recorded) {
        std::set<std::string> last_days;
        const auto [first, last] = recorded.equal_range(cidr);
        for (const k8s::policy_port& port : ports) {
            const auto is_it = [&](std::int32_t number) { return is_only(port, "TCP", number); };
            std::string day;
            for (auto one = first; one != last; ++one) {
                if (std::ranges::any_of(one->second.ports, is_it)) day = std::max(day, one->second.expires_on);
            }
            last_days.insert(day);
        }
        return last_days.empty() ? "" : *last_days.begin();
    }

    void add_policy(const json_field& written, const string_map& labels) {
        const std::string object =
            to_string({resource::network_policy, namespace_, std::string(written["metadata"]["name"].text())});
        const json_field spec = written["spec"];
        k8s::network_policy_spec policy;
        decoder reader(decoder::unknown_fields::refuse);
        if (spec.value().is_object()) reader.read_fields(spec.value().get_object(), policy);
        if (!reader.fault().empty()) {
            outward.push_back({{audit_code::open_policy, object, spec.path(),
                                "cannot be read, so it may allow anything: " + reader.fault(), "correct that field"}});
            return;
        }
        if (!policy.pod_selector.matches(labels)) return;
        if (policy.governs("Ingress")) {
            guards_ingress_ = true;
            for (std::size_t at = 0; at < policy.ingress.size(); ++at) add_ingress(object, at, policy.ingress[at]);
        }
        if (policy.governs("Egress")) {
            guards_egress_ = true;
            const approvals recorded = approvals_on(written);
            for (std::size_t at = 0; at < policy.egress.size(); ++at)
                add_egress(object, at, policy.egress[at], recorded);
        }
    }

    void add_ingress(const std::string& object, std::size_t index, const k8s::policy_rule& rule) {
        std::vector<std::string> sources;
        for (const k8s::policy_peer& peer : rule.from) {
            if (namespaces_of(peer) != names()) sources.push_back(in_words::peer(peer, namespace_));
        }
        if (rule.from.empty()) sources.emplace_back("any address");
        if (sources.empty()) return;
        inward.push_back({audit_code::open_policy, object, fmt::format("spec.ingress[{}]", index),
                          fmt::format("lets in {}, on {}", fmt::join(sources, " and "), in_words::ports(rule.ports)),
                          "remove the rule, or narrow the policy's podSelector so that it leaves this pod out"});
    }

    void add_egress(const std::string& object, std::size_t index, const k8s::policy_rule& rule,
                    const approvals& recorded) {
        const std::string field = fmt::format("spec.egress[{}]", index);
        if (rule.to.empty()) add_opening({{.object = object, .field = field}}, nullptr, rule.ports);
        for (std::size_t at = 0; at < rule.to.size(); ++at) {
            const k8s::policy_peer& peer = rule.to[at];
            egress_opening opening{{.object = object, .field = fmt::format("{}.to[{}]", field, at)}};
            if (peer.ip_block) {
                const std::string cidr(json_field(*peer.ip_block)["cidr"].text());
                opening.last_approved_day = last_day_of(cidr, rule.ports, recorded);
                if (opening.last_approved_day.empty() && recorded.contains(cidr))
                    opening.finding.fix =
                        "it has ports that were not approved; render the workspace and apply it again";
            }
            add_opening(std::move(opening), &peer, rule.ports);
        }
    }

    /// A null peer is every address.
    void add_opening(egress_opening opening, const k8s::policy_peer* peer, std::vector<k8s::policy_port> ports) {
        const std::optional<names> places = peer ? namespaces_of(*peer) : std::nullopt;
        if (places == names()) return;
        const bool any_port = ports.empty();
        const auto may_reach = [&](const std::string& place, std::string_view protocol, std::int32_t number) {
            const auto covers = [&](const k8s::policy_port& port) { return may_cover(port, protocol, number); };
            return (places ? places->contains(place) : !peer || !peer->ip_block) &&
                   (any_port || std::ranges::any_of(ports, covers));
        };
        if (may_select_gateway(peer) && may_reach(options_.gateway_namespace, "TCP", options_.gateway_port))
            reaches_gateway = true;
        reaches_dns = reaches_dns || may_reach(dns_namespace, "UDP", dns_port);

        std::erase_if(ports, [&](const k8s::policy_port& port) {
            return places &&
                   std::ranges::all_of(*places, [&](const auto& place) { return is_approved(peer, place, port); });
        });
        if (ports.empty() && !any_port) return;
        opening.is_to_named_namespaces = places.has_value();
        audit_finding& found = opening.finding;
        found.code = audit_code::open_policy;
        found.problem = fmt::format("lets the pod reach {}, on {}",
                                    peer ? in_words::peer(*peer, namespace_) : "any address", in_words::ports(ports));
        if (found.fix.empty()) found.fix = fix_for(peer, places);
        outward.push_back(std::move(opening));
    }

    std::string fix_for(const k8s::policy_peer* peer, const std::optional<names>& places) const {
        if (peer && peer->ip_block) return "remove the range, which is in networkPolicy.allowedEgressCidrs if rendered";
        if (places == names{options_.gateway_namespace} && !may_select_gateway(peer)) {
            return fmt::format("remove it, or set networkPolicy.gateway.podLabels to the gateway's, {}",
                               json::serialize(encode(options_.gateway_labels)));
        }
        if (places == names{standing::network_values().rag.namespace_})
            return "remove the rule: render with --profile step, or networkPolicy.rag.enabled=false";
        return fmt::format("remove it, or limit it to {}={} and TCP {}, written as a number", label::namespace_name,
                           options_.gateway_namespace, options_.gateway_port);
    }

    std::string namespace_;
    audit_options options_;
    bool guards_ingress_ = false;
    bool guards_egress_ = false;
};

}  // namespace sandboxclaim
