#include "../support/property.hpp"

#include <sandboxclaim/policy/addresses.hpp>
#include <sandboxclaim/policy/hosts.hpp>
#include <sandboxclaim/testing/memory_suffixes.hpp>

#include <doctest/doctest.h>

#include <arpa/inet.h>

namespace sandboxclaim {
namespace {

std::string rule_or_cause(std::string_view text) {
    const auto rule = host_rule::parse(text, testing::memory_suffixes());
    return rule ? rule->text() : rule.error().message;
}

bool rule_opens(std::string_view rule, std::string_view host, int port) {
    const testing::memory_suffixes suffixes;
    return host_rule::parse(rule, suffixes)->opens(host, port, suffixes);
}

std::string_view range_name(std::string_view text) {
    const auto address = ip_address::parse(text);
    return address ? special_range_of(*address).value_or("public") : "no address";
}

TEST_CASE("a host rule is a name or a wildcard, with one port or the web's two") {
    CHECK(rule_or_cause("Example.COM.") == "example.com");
    CHECK(rule_or_cause("*.example.co.uk:8443") == "*.example.co.uk:8443");
    CHECK(rule_or_cause("localhost:1") == "localhost:1");
    CHECK(rule_or_cause("_a.xn--bcher-kva.example") == "_a.xn--bcher-kva.example");

    CHECK(rule_opens("example.com", "EXAMPLE.com.", 443));
    CHECK(rule_opens("example.com", "example.com", 80));
    CHECK_FALSE(rule_opens("example.com", "example.com", 22));
    CHECK_FALSE(rule_opens("example.com:8443", "example.com", 443));
    for (const char* other : {"a.example.com", "notexample.com", "example.com.evil.org", "example.com..", ""}) {
        CHECK_MESSAGE(!rule_opens("example.com", other, 443), other);
    }
}

TEST_CASE("a wildcard covers names below its domain that have the same owner") {
    CHECK(rule_opens("*.example.com", "a.example.com", 443));
    CHECK(rule_opens("*.example.com", "a.b.example.com", 443));
    CHECK(rule_opens("*.amazonaws.com", "sts.amazonaws.com", 443));
    CHECK_FALSE(rule_opens("*.amazonaws.com", "anyones-bucket.s3.amazonaws.com", 443));
    for (const char* other : {"example.com", "aexample.com", ".example.com", "*.example.com", "a/.example.com"}) {
        CHECK_MESSAGE(!rule_opens("*.example.com", other, 443), other);
    }
}

TEST_CASE("a bad host rule is refused with its cause") {
    const std::vector<std::pair<std::string_view, std::vector<std::string>>> causes{
        {"public suffix", {"*.com", "*.co.uk", "*.GitHub.io.", "*.localhost"}},
        {"misplaced *", {"*", "a.*.com", "*example.com", "*.*.example.com"}},
        {"scheme or a path", {"https://example.com", "example.com/a"}},
        {"IP address",
         {"10.0.0.1", "127.1", "0177.0.0.1", "0x7F000001", "2130706433:80", "1.2.3.4.", "[::1]:80", "::1"}},
        {"port", {"a.com:", "a.com:0", "a.com:65536", "a.com:+1", "a.com:https"}},
        {"not a host name", {"", "a..com", "-a.com", "a b.com", "u@a.com", "bücher.de", std::string(64, 'a') + ".com"}},
    };
    for (const auto& [cause, texts] : causes) {
        for (const std::string& text : texts) {
            CHECK_MESSAGE(rule_or_cause(text).contains(cause), text, ": ", rule_or_cause(text));
        }
    }
}

TEST_CASE("special addresses are known in both families, up to the edges of their ranges") {
    const std::vector<std::pair<std::string_view, std::vector<std::string_view>>> ranges{
        {"this network", {"0.0.0.0", "0.255.255.255"}},
        {"loopback", {"127.0.0.1", "127.255.255.255"}},
        {"private", {"10.0.0.0", "10.255.255.255", "172.16.0.0", "172.31.255.255", "192.168.0.1"}},
        {"shared address space", {"100.64.0.0", "100.127.255.255"}},
        {"link-local", {"169.254.0.0", "169.254.255.255"}},
        {"multicast", {"224.0.0.1", "239.255.255.255"}},
        {"reserved", {"240.0.0.0", "255.255.255.255"}},
        {"not global unicast",
         {"::", "::1", "::ffff:127.0.0.1", "::ffff:7f00:1", "::ffff:8.8.8.8", "::10.0.0.1", "64:ff9b::a00:1", "fd00::1",
          "FE80::1", "fec0::1", "ff02::1"}},
        {"6to4", {"2002:7f00:1::"}},
        {"Teredo and protocol assignments", {"2001::1", "2001:1ff::"}},
        {"documentation", {"192.0.2.1", "198.51.100.1", "203.0.113.1", "2001:db8::1"}},
        {"public",
         {"1.0.0.0", "9.255.255.255", "11.0.0.0", "100.63.255.255", "100.128.0.0", "172.15.255.255", "172.32.0.0",
          "223.255.255.255", "2001:200::", "2606:4700::1"}},
        {"no address",
         {"", "1.2.3", "1.2.3.4.5", "010.0.0.1", "256.0.0.1", ":::", "1::2::3", "fe80::1%eth0", "[::1]", "12345::"}},
    };
    for (const auto& [name, addresses] : ranges) {
        for (const std::string_view address : addresses) CHECK_MESSAGE(range_name(address) == name, address);
    }
}

TEST_CASE("addresses are read as inet_pton reads them") {
    test::check_property(3000, [] {
        const auto pieces =
            *rc::gen::resize(16, rc::gen::container<std::vector<const char*>>(rc::gen::element<const char*>(
                                     ":", "::", "0", "1:", "ab:", "fF0", ".", "1.2.3.4", "255", "1:2:3:")));
        std::string text;
        for (const char* piece : pieces) text += piece;
        std::array<std::uint8_t, 16> bytes{};
        const int family = text.contains(':') ? AF_INET6 : AF_INET;
        const auto ours = ip_address::parse(text);
        RC_ASSERT(ours.has_value() == (::inet_pton(family, text.c_str(), bytes.data()) == 1));
        if (ours) RC_ASSERT(std::equal(ours->bytes().begin(), ours->bytes().end(), bytes.begin()));
    });
}

}  // namespace
}  // namespace sandboxclaim
