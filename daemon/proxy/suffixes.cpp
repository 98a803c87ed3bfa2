#include "proxy/suffixes.hpp"

#include <libpsl.h>

#include <stdexcept>

namespace sandboxclaim::proxy {
namespace {

class builtin_suffixes final : public suffix_port {
public:
    builtin_suffixes() {
        if (!list_) throw std::runtime_error("this libpsl was built without the Public Suffix List");
    }

    std::optional<std::string> registrable_domain(std::string_view host) const override {
        const std::string name(host);
        const char* const domain = psl_registrable_domain(list_, name.c_str());
        return domain ? std::optional<std::string>(domain) : std::nullopt;
    }

private:
    const psl_ctx_t* list_ = psl_builtin();
};

}  // namespace

const suffix_port& public_suffixes() {
    static const builtin_suffixes list;
    return list;
}

}  // namespace sandboxclaim::proxy
