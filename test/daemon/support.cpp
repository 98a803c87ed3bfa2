#include "support.hpp"

#include "os/file.hpp"

#include <fmt/core.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <fstream>

namespace sandboxclaim::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

std::string pem_of(const std::function<void(BIO*)>& write) {
    const std::unique_ptr<BIO, decltype(&BIO_free)> memory(BIO_new(BIO_s_mem()), &BIO_free);
    write(memory.get());
    std::string text(BIO_ctrl_pending(memory.get()), '\0');
    BIO_read(memory.get(), text.data(), static_cast<int>(text.size()));
    return text;
}

/// Runs one step of a stream to its end. Throws its failure.
void complete(net::event_loop& loop, const std::function<void(net::stream::done_handler)>& step) {
    bool done = false;
    std::string failure;
    step([&](const std::string& cause) {
        done = true;
        failure = cause;
    });
    await(loop, [&] { return done; });
    if (!failure.empty()) throw std::runtime_error(failure);
}

}  // namespace

std::string error_of(const std::function<void()>& action) {
    try {
        action();
        return "nothing was thrown";
    } catch (const std::exception& error) {
        return error.what();
    }
}

void await(net::event_loop& loop, const std::function<bool()>& happened) {
    const auto deadline = std::chrono::steady_clock::now() + 60s;
    while (!happened()) {
        if (std::chrono::steady_clock::now() > deadline) throw std::runtime_error("waited in vain");
        bool ticked = false;
        const auto tick = loop.call_after(1ms, [&] { ticked = true; });
        loop.run_until([&] { return ticked; });
    }
}

net::key_pair make_certificate(const std::string& names) {
    const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(EVP_EC_gen("P-256"), &EVP_PKEY_free);
    const std::unique_ptr<X509, decltype(&X509_free)> owned(X509_new(), &X509_free);
    X509* const certificate = owned.get();
    X509_set_version(certificate, X509_VERSION_3);
    X509_gmtime_adj(X509_getm_notBefore(certificate), -3600);
    X509_gmtime_adj(X509_getm_notAfter(certificate), 3600);
    X509_NAME* const subject = X509_get_subject_name(certificate);
    X509_NAME_add_entry_by_txt(subject, "O", MBSTRING_ASC, reinterpret_cast<const unsigned char*>("test"), -1, -1, 0);
    X509_set_issuer_name(certificate, subject);
    X509_set_pubkey(certificate, key.get());
    X509_EXTENSION* const alternatives = X509V3_EXT_conf_nid(nullptr, nullptr, NID_subject_alt_name, names.c_str());
    X509_add_ext(certificate, alternatives, -1);
    X509_EXTENSION_free(alternatives);
    X509_sign(certificate, key.get(), EVP_sha256());
    return {pem_of([&](BIO* out) { PEM_write_bio_X509(out, certificate); }),
            pem_of([&](BIO* out) { PEM_write_bio_PrivateKey(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr); })};
}

std::string read_file(const fs::path& path) {
    return os::read_config_file("the test's file", path);
}

temporary_directory::temporary_directory() {
    std::string name = fs::temp_directory_path() / "sandboxclaim-XXXXXX";
    if (::mkdtemp(name.data()) == nullptr) os::throw_errno("make", name);
    path_ = name;
}

temporary_directory::~temporary_directory() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
}

fs::path temporary_directory::write(const std::string& name, std::string_view content) const {
    fs::path file = path_ / name;
    fs::create_directories(file.parent_path());
    std::ofstream(file, std::ios::binary) << content;
    return file;
}

fs::path temporary_directory::write_script(const std::string& name, const std::string& body) const {
    fs::path file = write(name, "#!/bin/sh\n" + body + "\n");
    fs::permissions(file, fs::perms::owner_all);
    return file;
}

std::shared_ptr<peer> peer::dial(net::event_loop& loop, const net::endpoint& address, const std::string& authority) {
    const auto stream = net::make_stream(loop);
    complete(loop, [&](const auto& done) { stream->connect(address, done); });
    if (!authority.empty()) {
        const auto tls = net::client_tls({.authorities = authority});
        complete(loop, [&](const auto& done) { stream->start_client_tls(tls, address.host, nullptr, done); });
    }
    auto caller = std::make_shared<peer>(loop, stream);
    caller->start_reading();
    return caller;
}

void peer::start_reading() {
    stream_->read([self = shared_from_this()](std::string_view data, const std::string&) {
        self->received_ += data;
        self->closed_ = data.empty();
        if (!self->closed_) self->start_reading();
    });
}

void peer::send(std::string bytes) {
    complete(loop_, [&](const auto& done) { stream_->write(std::move(bytes), done); });
}

void peer::send_at_once(const std::vector<std::string>& pieces) {
    for (const std::string& piece : pieces) stream_->write(piece, [](const std::string&) {});
}

void peer::respond(int status, const std::string& body, const std::string& headers) {
    send(fmt::format("HTTP/1.1 {} Text\r\nContent-Length: {}\r\n{}\r\n{}", status, body.size(), headers, body));
}

void peer::send_chunk(const std::string& data) {
    send(fmt::format("{:x}\r\n{}\r\n", data.size(), data));
}

std::optional<std::size_t> peer::message_size() const {
    constexpr std::string_view length_header = "Content-Length: ";
    const std::size_t head_end = received_.find("\r\n\r\n");
    if (head_end == std::string::npos) return std::nullopt;
    const std::size_t length_at = received_.find(length_header);
    const std::size_t body = length_at < head_end ? std::stoul(received_.substr(length_at + length_header.size())) : 0;
    const std::size_t size = head_end + 4 + body;
    return size <= received_.size() ? std::optional(size) : std::nullopt;
}

std::string peer::next_message() {
    await(loop_, [this] { return closed_ || has_message(); });
    std::string message = received_.substr(0, message_size().value_or(0));
    received_.erase(0, message.size());
    return message;
}

std::string peer::await_close() {
    await(loop_, [this] { return closed_; });
    return received_;
}

fake_server::fake_server(net::event_loop& loop, net::tls_context tls)
    : loop_(loop),
      tls_(std::move(tls)),
      listener_(net::listen(loop, {"127.0.0.1", 0}, [this](const auto& stream) { accept(stream); }, [](auto&) {})) {}

received_request fake_server::next_request() {
    await(loop_, [this] { return std::ranges::any_of(peers_, &peer::has_message); });
    const auto sender = *std::ranges::find_if(peers_, &peer::has_message);
    return {sender, sender->next_message()};
}

void fake_server::accept(const std::shared_ptr<net::stream>& stream) {
    ++accepted_;
    if (tunnel_reply_.empty()) {
        greet(stream);
        return;
    }
    stream->read([this, stream](std::string_view request, const std::string&) {
        tunnel_request_ = request;
        stream->write(tunnel_reply_, [this, stream](const std::string&) { greet(stream); });
    });
}

void fake_server::greet(const std::shared_ptr<net::stream>& stream) {
    const auto serve = [this, stream](const std::string& failure) {
        if (failure.empty()) peers_.emplace_back(std::make_shared<peer>(loop_, stream))->start_reading();
    };
    tls_ ? stream->start_server_tls(tls_, serve) : serve("");
}

}  // namespace sandboxclaim::test
