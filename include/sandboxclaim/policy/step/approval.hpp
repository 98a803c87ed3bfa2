#pragma once

#include <sandboxclaim/core/paths.hpp>
#include <sandboxclaim/model/json_field.hpp>
#include <sandboxclaim/model/step/policy.hpp>

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// What makes a policy sound, and what it approves.
namespace sandboxclaim::step {

/// Of a workflow, an agent, a run or a step.
inline bool is_identifier(std::string_view text) {
    return !text.empty() && text.size() <= 128 && std::ranges::all_of(text, [](char c) { return c > ' ' && c <= '~'; });
}

inline constexpr std::string_view identifier_rule = "must be 1 to 128 ASCII characters, with no spaces";

/// A URL of the form `http://SERVICE.NAMESPACE.svc[.DOMAIN][:PORT][/PATH]`.
struct gateway_address {
    std::string scheme{};
    object_key service{};
    std::int32_t port{};
    std::string path{};

    static std::optional<gateway_address> parse(std::string_view url) {
        if (!std::ranges::all_of(url, [](char c) { return c > ' ' && c <= '~'; })) return std::nullopt;
        gateway_address read{std::string(detail::take(url, url.find("://")))};
        detail::take(url, 3);
        std::string_view host = detail::take(url, url.find_first_of(":/"));
        if ((read.scheme != "http" && read.scheme != "https") || !is_object_name(host)) return std::nullopt;
        read.port = read.scheme == "http" ? 80 : 443;
        if (url.starts_with(':')) {
            const std::string_view digits = detail::take(url, url.find('/')).substr(1);
            std::from_chars(digits.data(), digits.data() + digits.size(), read.port);
            if (digits != std::to_string(read.port) || read.port < 1 || read.port > 65535) return std::nullopt;
        }
        read.path = url;
        const auto next_label = [&] {
            std::string label(detail::take(host, host.find('.')));
            detail::take(host, 1);
            return label;
        };
        read.service.type = resource::service;
        read.service.name = next_label();
        read.service.namespace_ = next_label();
        return next_label() == "svc" ? std::optional(read) : std::nullopt;
    }

    std::string url_at(std::string_view ip) const {
        const bool is_v6 = ip.contains(':');
        return fmt::format("{}://{}{}{}:{}{}", scheme, is_v6 ? "[" : "", ip, is_v6 ? "]" : "", port, path);
    }
};

struct policy_fault {
    std::vector<std::string> path{};
    std::string cause{};
};

class policy_check {
public:
    std::vector<policy_fault> faults;

    explicit policy_check(const policy& given) {
        require(given.gateway_url.empty() || gateway_address::parse(given.gateway_url), "gatewayUrl",
                "must name the gateway's Service, as http://inference-gateway.inference.svc.cluster.local:8080 does");
        const std::int32_t port = given.gateway_port.value_or(1);
        require(port >= 1 && port <= 65535, "gatewayPort", "must be from 1 to 65535");
        require(is_identifier(given.classification), "classification", identifier_rule);
        require(!given.workflows.empty(), "workflows", "must have a workflow");
        for (const auto& [name, workflow] : given.workflows) check_workflow(name, workflow);
    }

private:
    void require(bool holds, const std::string& field, std::string_view cause) {
        if (holds) return;
        faults.push_back({path_, std::string(cause)});
        faults.back().path.push_back(field);
    }

    void require_amount(const std::optional<json::value>& amount, const std::string& field) {
        require(!amount || (amount->is_number() && amount->to_number<double>() >= 0), field,
                "must be a number, 0 or more");
    }

    void require_command(const std::vector<std::string>& words, const std::string& field) {
        const auto has_nul = [](const std::string& word) { return word.contains('\0'); };
        require(!words.empty() && !words.front().empty() && std::ranges::none_of(words, has_nul), field,
                "must be a program and its arguments, with no NUL in them");
    }

    void check_workflow(const std::string& name, const workflow_policy& workflow) {
        path_ = {"workflows"};
        require(is_identifier(name), name, identifier_rule);
        path_.push_back(name);
        require(workflow.token_limit.value_or(0) >= 0, "tokenLimit", "must be 0 or more");
        require_amount(workflow.cost_limit_usd, "costLimitUsd");
        for (const auto& [agent_name, agent] : workflow.agents) {
            path_ = {"workflows", name, "agents"};
            require(is_identifier(agent_name), agent_name, identifier_rule);
            path_.push_back(agent_name);
            check_agent(agent);
        }
    }

    void check_agent(const agent_policy& agent) {
        require(is_dns_label(agent.namespace_), "namespace", "must be the name of a namespace");
        require(is_dns_label(agent.sandbox), "sandbox", "must be the name of a workspace's Sandbox");
        require_command(agent.command, "command");
        require_command(agent.runner, "runner");
        require(agent.timeout_seconds >= 1 && agent.timeout_seconds <= most_timeout_seconds, "timeoutSeconds",
                fmt::format("must be from 1 to {}", most_timeout_seconds));
        require(agent.max_output_bytes >= 1 && agent.max_output_bytes <= most_output_bytes, "maxOutputBytes",
                fmt::format("must be from 1 to {}", most_output_bytes));
        require(agent.working_directory.starts_with('/'), "workingDirectory", "must be an absolute path");
        require_amount(agent.cost_usd, "costUsd");
    }

    std::vector<std::string> path_;
};

/// The workflows that approve an agent of this name.
inline std::vector<std::string> workflows_with(const policy& given, const std::string& agent) {
    std::vector<std::string> names;
    for (const auto& [name, workflow] : given.workflows) {
        if (workflow.agents.contains(agent)) names.push_back(name);
    }
    return names;
}

}  // namespace sandboxclaim::step
