#pragma once

#include "os/sha256.hpp"
#include "volume/tree_walker.hpp"

namespace sandboxclaim::volume {

/// A larger file is hashed in blocks of this size, on several cores: SHA-256 is slower than a disk.
inline constexpr std::int64_t content_block_bytes = std::int64_t{8} * 1024 * 1024;

/// Hashes files' content, and copies it in the same pass.
class content_reader {
public:
    explicit content_reader(const walk_rules& rules) : rules_(rules) {}

    /// Reads no further than `size`, so a file that keeps growing ends. `copy` is empty, or null.
    os::sha256::digest read(const file& source, std::int64_t size, const file* copy);

private:
    struct alignas(4096) pages {
        std::array<char, std::size_t{512} * 1024> bytes;
    };

    /// Returns where it stopped, which is short of `end` if the file has shrunk.
    std::int64_t read_range(const file& source, std::int64_t offset, std::int64_t end, const file* copy,
                            bool whole_reads_only);
    os::sha256::digest read_blocks(const file& source, std::int64_t size, const file* copy);

    const walk_rules& rules_;
    std::unique_ptr<pages> buffer_ = std::make_unique_for_overwrite<pages>();
    os::sha256 hash_;
    bool ends_in_hole_ = false;
};

}  // namespace sandboxclaim::volume
