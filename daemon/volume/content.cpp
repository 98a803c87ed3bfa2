#include "volume/content.hpp"

#include <atomic>
#include <cstring>
#include <future>

namespace sandboxclaim::volume {
namespace {

constexpr int threads_a_file = 4;

bool is_all_zero(std::string_view bytes) {
    return bytes.front() == '\0' && std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0;
}

}  // namespace

os::sha256::digest content_reader::read(const file& source, std::int64_t size, const file* copy) {
    if (size > content_block_bytes) return read_blocks(source, size, copy);
    ends_in_hole_ = false;
    const std::int64_t end = read_range(source, 0, size, copy, false);
    if (copy && ends_in_hole_) copy->resize(end);
    return hash_.finish();
}

std::int64_t content_reader::read_range(const file& source, std::int64_t offset, std::int64_t end, const file* copy,
                                        bool whole_reads_only) {
    while (offset < end) {
        rules_.check_running();
        const auto wanted = static_cast<std::size_t>(std::min(end - offset, std::ssize(buffer_->bytes)));
        const std::string_view bytes = source.read_at(offset, std::span(buffer_->bytes).first(wanted));
        // A part of a page could not be written past the cache.
        if (bytes.empty() || (bytes.size() < wanted && whole_reads_only)) break;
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
    const auto take = [&](content_reader& reader, std::size_t block) {
        const std::int64_t offset = static_cast<std::int64_t>(block) * content_block_bytes;
        const std::int64_t end = std::min(offset + content_block_bytes, size);
        if (reader.read_range(source, offset, end, copy, true) < end) {
            throw std::runtime_error(printable(source.path()) + " shrank while it was being read");
        }
        blocks[block] = reader.hash_.finish();
    };
    // The last block may end anywhere, so it goes through the cache.
    take(*this, blocks.size() - 1);
    if (copy) copy->bypass_cache();
    std::atomic<std::size_t> next = 0;
    const auto take_blocks = [&](content_reader& reader) {
        for (std::size_t block = next++; block + 1 < blocks.size(); block = next++) take(reader, block);
    };
    std::array<std::future<void>, threads_a_file - 1> helpers;
    for (auto& helper : helpers) {
        helper = std::async(std::launch::async, [&, own = content_reader(rules_)]() mutable { take_blocks(own); });
    }
    take_blocks(*this);
    for (auto& helper : helpers) helper.get();
    for (const os::sha256::digest& block : blocks) hash_.add({block.data(), block.size()});
    return hash_.finish();
}

}  // namespace sandboxclaim::volume
