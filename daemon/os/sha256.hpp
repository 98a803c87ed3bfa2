#pragma once

#include <array>
#include <memory>
#include <string>
#include <string_view>

struct evp_md_ctx_st;

namespace sandboxclaim::os {

class sha256 {
public:
    using digest = std::array<char, 32>;

    sha256();

    void add(std::string_view bytes);
    /// Starts afresh, too.
    digest finish();

private:
    std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

std::string to_hex(std::string_view bytes);
std::string sha256_hex(std::string_view text);
/// 128 bits that nobody can guess.
std::string random_hex();

}  // namespace sandboxclaim::os
