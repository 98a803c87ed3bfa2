#include "volume/parcel.hpp"

#include <sandboxclaim/model/http.hpp>

#include <boost/algorithm/hex.hpp>
#include <boost/endian/conversion.hpp>

#include <sys/stat.h>

#include <charconv>

namespace sandboxclaim::volume {
namespace {

enum class part_type : std::uint8_t { first, folder, file, link, left_out, cursor };

/// On the wire: each number and each length as eight bytes, low byte first.
struct part {
    part_type type{};
    std::string_view path{};
    std::int64_t mode{};
    std::int64_t modified_ns{};
    std::int64_t size{};
    std::int64_t offset{};
    /// Some of a file's bytes, a link's target, or a cursor.
    std::string_view data{};
};

/// Room for the last part's path and link target, and then for the cursor.
constexpr std::int64_t parcel_room = max_parcel_bytes - std::size_t{32} * 1024;

[[noreturn]] void malformed(const char* what) {
    throw job_error(volume_outcome::refused, fmt::format("the {} is malformed", what));
}

void put(std::string& out, std::int64_t number) {
    std::array<unsigned char, 8> bytes{};
    boost::endian::store_little_s64(bytes.data(), number);
    out.append(bytes.begin(), bytes.end());
}

void put(std::string& out, const part& one) {
    for (const std::int64_t number : {static_cast<std::int64_t>(one.type), one.mode, one.modified_ns, one.size,
                                      one.offset, std::ssize(one.path), std::ssize(one.data)}) {
        put(out, number);
    }
    out.append(one.path).append(one.data);
}

std::string_view take_bytes(std::string_view& in, std::int64_t count) {
    if (count > std::ssize(in)) malformed("parcel");
    return detail::take(in, static_cast<std::size_t>(count));
}

part take_part(std::string_view& in) {
    std::array<std::int64_t, 7> numbers{};
    for (std::int64_t& number : numbers) {
        number = boost::endian::load_little_s64(reinterpret_cast<const unsigned char*>(take_bytes(in, 8).data()));
        if (number < 0) malformed("parcel");
    }
    const auto [type, mode, modified_ns, size, offset, path_bytes, data_bytes] = numbers;
    if (type > static_cast<std::int64_t>(part_type::cursor)) malformed("parcel");
    const std::string_view path = take_bytes(in, path_bytes);
    return {static_cast<part_type>(type), path, mode, modified_ns, size, offset, take_bytes(in, data_bytes)};
}

struct position {
    std::string path{};
    std::int64_t offset{};
};

position parse_cursor(std::string_view cursor) {
    position from;
    if (cursor.empty()) return from;
    const auto [rest, error] = std::from_chars(cursor.begin(), cursor.end(), from.offset);
    if (error != std::errc() || from.offset < 0 || rest == cursor.end()) malformed("cursor");
    try {
        from.path = boost::algorithm::unhex(std::string(rest + 1, cursor.end()));
    } catch (const boost::algorithm::hex_decode_error&) {
        malformed("cursor");
    }
    return from;
}

/// Adds as much of the walker's present file as fits. Returns the offset to go on from, if any is left.
std::optional<std::int64_t> pack_file(std::string& out, tree_walker& walker, const tree_entry& entry,
                                      std::int64_t offset) {
    const auto opened = walker.open_file();
    if (!opened) return std::nullopt;
    std::string buffer(static_cast<std::size_t>(
                           std::clamp<std::int64_t>(entry.status.size - offset, 0, parcel_room - std::ssize(out))),
                       '\0');
    const std::string_view data = opened->read_at(offset, buffer);
    const std::int64_t end = offset + std::ssize(data);
    // A file that has shrunk ends where it does now.
    const std::int64_t size = data.size() < buffer.size() ? end : std::max(entry.status.size, end);
    put(out, {part_type::file, entry.path, entry.kept_mode(), entry.status.modified_ns, size, offset, data});
    return end < size ? std::optional(end) : std::nullopt;
}

/// Whether the part is of the tree itself.
bool note_part(const part& one, parcel_contents& contents) {
    if (one.type == part_type::first) contents.is_first = true;
    if (one.type == part_type::cursor) contents.cursor = one.data;
    if (one.type == part_type::left_out) contents.tree.leave_out(one.path);
    if (one.type != part_type::folder && one.type != part_type::file && one.type != part_type::link) return false;
    if (!is_clean_path(one.path) || one.path.size() > tree_limits().path_bytes) malformed("parcel");
    if (one.offset == 0) ++contents.tree.entries;
    if (one.type == part_type::file) contents.tree.bytes += std::ssize(one.data);
    return true;
}

void unpack_part(const part& one, const directory& parent, const std::string& name) {
    const auto mode = static_cast<mode_t>(one.mode & ACCESSPERMS);
    if (one.type == part_type::folder) {
        parent.make_child(name, mode | S_IRWXU);
        return;
    }
    if (one.offset == 0) parent.remove_child(name);
    if (one.type == part_type::link) {
        parent.make_link(name, std::string(one.data));
        return;
    }
    file made = parent.open_for_writing(name);
    if (made.status().size < one.offset) malformed("series of parcels");
    made.write_at(one.offset, one.data);
    if (one.size - one.offset == std::ssize(one.data)) {
        made.set_mode(mode | S_IRUSR);
        made.set_modified(one.modified_ns);
    }
    made.close();
}

}  // namespace

std::string pack_parcel(const directory& source, const std::string& cursor, const walk_rules& rules) {
    const position from = parse_cursor(cursor);
    std::string out;
    if (cursor.empty()) put(out, part{part_type::first});
    tree_walker walker(source, rules, from.path);
    while (const tree_entry* entry = walker.next()) {
        std::optional<std::int64_t> go_on_from;
        if (std::ssize(out) >= parcel_room) {
            go_on_from = 0;
        } else if (entry->type == tree_entry::kind::file) {
            go_on_from = pack_file(out, walker, *entry, entry->path == from.path ? from.offset : 0);
        } else if (entry->type == tree_entry::kind::link) {
            put(out, {.type = part_type::link, .path = entry->path, .data = entry->link_target});
        } else {
            put(out, {entry->type == tree_entry::kind::folder ? part_type::folder : part_type::left_out, entry->path,
                      entry->kept_mode()});
        }
        if (!go_on_from) continue;
        put(out, {.type = part_type::cursor, .data = fmt::format("{}:{}", *go_on_from, os::to_hex(entry->path))});
        break;
    }
    return out;
}

parcel_contents unpack_parcel(std::string_view bytes, const directory* destination) {
    parcel_contents contents;
    std::string_view open_path;
    std::optional<directory> open_parent;
    while (!bytes.empty()) {
        const part one = take_part(bytes);
        if (!note_part(one, contents) || !destination) continue;

        const std::size_t name_at = one.path.rfind('/') + 1;
        const std::string_view above = one.path.substr(0, name_at == 0 ? 0 : name_at - 1);
        if (std::exchange(open_path, above) != above) {
            open_parent = above.empty() ? std::nullopt : std::optional(destination->require_path(above));
        }
        unpack_part(one, open_parent ? *open_parent : *destination, std::string(one.path.substr(name_at)));
    }
    return contents;
}

}  // namespace sandboxclaim::volume
