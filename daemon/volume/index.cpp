#include "volume/index.hpp"

#include "volume/tree_walker.hpp"

#include <cstring>

namespace sandboxclaim::volume {
namespace {

template <class T>
std::string_view bytes_of(const T& value) {
    static_assert(std::has_unique_object_representations_v<T>);
    return {reinterpret_cast<const char*>(&value), sizeof(T)};
}

}  // namespace

index_reader::index_reader(std::optional<file> source) : source_(std::move(source)) {
    if (read(&header_, sizeof header_) && header_.magic == index_header().magic && header_.version.back() == '\0') {
        advance();
    } else {
        header_ = {};
    }
}

const index_entry* index_reader::find(std::string_view path) {
    while (!path_.empty() && path_ != path && comes_before(path_, path)) advance();
    return path_ == path ? &entry_ : nullptr;
}

bool index_reader::vouches_for(const index_entry& known, const file_status& status) const {
    // Times are coarse, so a write just after a read may leave them as they were.
    return known.size == status.size && known.inode == status.inode && known.modified_ns == status.modified_ns &&
           known.changed_ns == status.changed_ns && known.changed_ns < header_.settled_before_ns;
}

bool index_reader::read(void* into, std::size_t size) {
    for (std::span<char> wanted(static_cast<char*>(into), size); !wanted.empty();) {
        if (unread_.empty() && source_) {
            unread_ = source_->read_at(offset_, buffer_);
            offset_ += std::ssize(unread_);
        }
        if (unread_.empty()) return false;
        const std::size_t count = unread_.copy(wanted.data(), wanted.size());
        unread_.remove_prefix(count);
        wanted = wanted.subspan(count);
    }
    return true;
}

void index_reader::advance() {
    const bool sound = read(&entry_, sizeof entry_) && entry_.path_bytes <= buffer_.size();
    path_.resize(sound ? entry_.path_bytes : 0);
    if (!read(path_.data(), path_.size())) path_.clear();
}

index_writer::index_writer(file output) : output_(std::move(output)) {
    output_.resize(0);
}

void index_writer::add(std::string_view path, index_entry entry) {
    entry.path_bytes = static_cast<std::uint32_t>(path.size());
    pending_.append(bytes_of(entry)).append(path);
    if (pending_.size() >= std::size_t{256} * 1024) drain();
}

std::int64_t index_writer::time_ns() {
    drain();
    return output_.status().changed_ns;
}

void index_writer::finish(const std::string& version, std::int64_t settled_before_ns) {
    drain();
    index_header header{.settled_before_ns = settled_before_ns};
    version.copy(header.version.data(), header.version.size() - 1);
    output_.write_at(0, bytes_of(header));
    output_.close();
}

void index_writer::drain() {
    output_.write_at(offset_, pending_);
    offset_ += std::ssize(pending_);
    pending_.clear();
}

}  // namespace sandboxclaim::volume
