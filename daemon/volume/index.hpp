#pragma once

#include "os/sha256.hpp"
#include "volume/directory.hpp"

/// The index says what each entry of a directory was when it was last copied, so that the next copy need not read
/// it. It is only a cache: without it everything is read. It is a stream in the order of a walk, never held whole.
namespace sandboxclaim::volume {

struct index_entry {
    std::int64_t size{};
    std::uint64_t inode{};
    std::int64_t modified_ns{};
    std::int64_t changed_ns{};
    os::sha256::digest content{};
    /// With the type's bits, and as the copy keeps it.
    std::uint32_t mode{};
    std::uint32_t path_bytes{};
};

struct index_header {
    /// Names the format, and reads differently in another byte order.
    std::uint64_t magic = 0x3130'7864'6978'6273;
    /// A file changed before this time has not changed since without its times showing it.
    std::int64_t settled_before_ns{};
    /// The version that holds these files; empty if none can be shared.
    std::array<char, 72> version{};
};

class index_reader {
public:
    /// A missing or foreign index is an empty one.
    explicit index_reader(std::optional<file> source);

    std::string version() const { return {header_.version.data()}; }
    /// Paths must be asked for in the order of a walk. Null for one that is not there.
    const index_entry* find(std::string_view path);
    /// Whether the status alone shows that the file is as it was.
    bool vouches_for(const index_entry& known, const file_status& status) const;

private:
    bool read(void* into, std::size_t size);
    void advance();

    std::optional<file> source_;
    std::string buffer_ = std::string(std::size_t{64} * 1024, '\0');
    std::string_view unread_;
    std::int64_t offset_ = 0;
    index_header header_;
    index_entry entry_;
    /// Empty at the end.
    std::string path_;
};

class index_writer {
public:
    explicit index_writer(file output);

    void add(std::string_view path, index_entry entry);
    /// By the volume's clock, as of the last write to the index.
    std::int64_t time_ns();
    void finish(const std::string& version, std::int64_t settled_before_ns);

private:
    void drain();

    file output_;
    std::string pending_ = std::string(sizeof(index_header), '\0');
    std::int64_t offset_ = 0;
};

}  // namespace sandboxclaim::volume
