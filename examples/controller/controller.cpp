// A controller that serves the Sandbox API, and starts only images from one registry.

#include <sandboxclaim/kube/serve.hpp>

#include <iostream>

namespace sc = sandboxclaim;

namespace {

sc::admission_rule only_images_from(const std::string& registry) {
    return [registry](const sc::sandbox_claim&, const sc::sandbox_class& offered) -> std::optional<std::string> {
        if (offered.spec.image.starts_with(registry + "/")) return std::nullopt;
        return offered.spec.image + " is not from " + registry;
    };
}

void print(const sc::log_record& record) {
    if (record.level == sc::log_level::debug) return;
    std::cerr << record.message;
    for (const auto& [name, value] : record.fields) std::cerr << ' ' << name << '=' << value;
    std::cerr << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
    if (argc != 3) {
        std::cerr << "usage: controller HOST:PORT REGISTRY\n";
        return 2;
    }
    sc::kube::host host({}, print);
    sc::engine controller({.cluster = host.cluster(), .clock = host.clock(), .log = print},
                          {.admission_check = only_images_from(argv[2])});
    sc::kube::serve(host, controller, {.address = argv[1]});
    return 0;
} catch (const std::exception& error) {
    std::cerr << "controller: " << error.what() << '\n';
    return 1;
}
