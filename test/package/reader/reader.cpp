// Prints the Lease default/probe. It leaves the engine out, so it compiles in a moment.

#include <sandboxclaim/kube/host.hpp>

#include <iostream>

int main() try {
    using namespace sandboxclaim;
    kube::host host;
    bool answered = false;
    host.post([&] {
        host.cluster().send({verb::get, {resource::lease, "default", "probe"}}, [&](const cluster_reply& reply) {
            std::cout << reply.message << boost::json::serialize(reply.body) << '\n';
            answered = true;
        });
    });
    host.run_until([&] { return answered; });
    return 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
