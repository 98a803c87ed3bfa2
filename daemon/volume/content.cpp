#include "volume/content.hpp"

#include <atomic>
#include <cstring>
#include <future>
#include <thread>

namespace sandboxclaim::volume {
namespace {

/// No more than there are cores: writers of one file spin on its lock, and take the holder's core.
unsigned threads_a_file() {
    return std::clamp(std::thread::hardware_concurrency(), 1U, 4U);
}

bool is_all_zero(std::string_view bytes) {
    return bytes.front() == '\0' && std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0;
}

}  // namespace

os::sha256::digest content_reader::read(const file& source, std::int64_t size, const file* copy) {
    if (size > content_block_bytes) return read_blocks(source, size, copy);
    ends_in_hole_ = false;
    const std::int64_t end = read_range(source, 0, size, copy);
    if (copy && ends_in_hole_) copy->resize(end);
    return hash_.finish();
}

std::int64_t content_reader::read_range(const file& source, std::int64_t offset, std::int64_t end, const file* copy) {
    while (offset < end) {
        rules_.check_running();
        const auto wanted = static_cast<std::size_t>(std::min(end - offset, std::ssize(buffer_)));
        const std::string_view bytes = source.read_at(offset, std::span(buffer_).first(wanted));
        if (bytes.empty()) break;
        hash_.add(bytes);
        // A sparse file would otherwise fill the volume.
        ends_in_hole_ = is_all_zero(bytes);
        if (copy && !ends_in_hole_) copy->write_at(offset, bytes);
        offset += std::ssize(bytes);
    }
    return offset;
}

os::sha256::digest content_reader::read_blocks(const file& source, std::int64_t size, const file* copy) {
    if (copy) copy->resize(size);
    std::vector<os::sha256::digest> blocks(static_cast<std::size_t>((size - 1) / content_block_bytes + 1));
    std::atomic<std::size_t> next = 0;
    const auto take_blocks = [&] {
        content_reader reader(rules_);
        for (std::size_t block = next++; block < blocks.size(); block = next++) {
            const std::int64_t offset = static_cast<std::int64_t>(block) * content_block_bytes;
            const std::int64_t end = std::min(offset + content_block_bytes, size);
            if (reader.read_range(source, offset, end, copy) < end) {
                throw std::runtime_error(printable(source.path()) + " shrank while it was being read");
            }
            if (copy) copy->start_flush(offset, end - offset);
            blocks[block] = reader.hash_.finish();
        }
    };
    std::vector<std::future<void>> helpers(threads_a_file() - 1);
    for (auto& helper : helpers) helper = std::async(std::launch::async, take_blocks);
    take_blocks();
    for (auto& helper : helpers) helper.get();
    for (const os::sha256::digest& block : blocks) hash_.add({block.data(), block.size()});
    return hash_.finish();
}

}  // namespace sandboxclaim::volume
