#include "os/sha256.hpp"

#include <boost/algorithm/hex.hpp>
#include <openssl/evp.h>
#include <openssl/rand.h>

#include <stdexcept>

namespace sandboxclaim::os {
namespace {

void require_success(int status) {
    if (status != 1) throw std::runtime_error("OpenSSL cannot hash or draw random bytes");
}

}  // namespace

sha256::sha256() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
    require_success(EVP_DigestInit_ex2(context_.get(), EVP_sha256(), nullptr));
}

void sha256::add(std::string_view bytes) {
    require_success(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()));
}

sha256::digest sha256::finish() {
    digest result{};
    require_success(EVP_DigestFinal_ex(context_.get(), reinterpret_cast<unsigned char*>(result.data()), nullptr));
    require_success(EVP_DigestInit_ex2(context_.get(), nullptr, nullptr));
    return result;
}

std::string to_hex(std::string_view bytes) {
    return boost::algorithm::hex_lower(std::string(bytes));
}

std::string sha256_hex(std::string_view text) {
    sha256 hash;
    hash.add(text);
    const sha256::digest result = hash.finish();
    return to_hex({result.data(), result.size()});
}

std::string random_hex() {
    std::string bytes(16, '\0');
    require_success(RAND_bytes(reinterpret_cast<unsigned char*>(bytes.data()), static_cast<int>(bytes.size())));
    return to_hex(bytes);
}

}  // namespace sandboxclaim::os
