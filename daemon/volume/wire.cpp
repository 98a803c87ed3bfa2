#include "volume/wire.hpp"

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include <algorithm>
#include <random>

namespace sandboxclaim {

namespace job {
BOOST_DESCRIBE_ENUM(occasion, requested, forced, ending, last)
BOOST_DESCRIBE_ENUM(version_operation, list, restore, remove, read, write, import_upload, abandon)
BOOST_DESCRIBE_STRUCT(prepare, (), (work, must_exist, in_place))
BOOST_DESCRIBE_STRUCT(inspect, (), (path))
BOOST_DESCRIBE_STRUCT(promote, (), (work, when))
BOOST_DESCRIBE_STRUCT(keep, (), (work))
BOOST_DESCRIBE_STRUCT(forget, (), (work))
BOOST_DESCRIBE_STRUCT(tidy, (), (mark, unmark, remove))
BOOST_DESCRIBE_STRUCT(versions, (), (operation, target, name))
}  // namespace job

BOOST_DESCRIBE_ENUM(volume_outcome, ok, missing, unsafe_path, too_large, refused, unavailable, overdue)
BOOST_DESCRIBE_STRUCT(content_volume, (), (workspace, namespace_))
BOOST_DESCRIBE_STRUCT(promotion, (), (version, head, moved, left_out, left_out_count))
BOOST_DESCRIBE_STRUCT(found_directory, (), (path, ownerless_since))
BOOST_DESCRIBE_STRUCT(volume_survey, (), (directories, records))
BOOST_DESCRIBE_STRUCT(volume_usage, (), (used_bytes, capacity_bytes))

namespace volume {
namespace {

/// In the order of its variant.
constexpr auto wire_values = std::to_array<std::string_view>({"nothing", "promotion", "survey", "listing", "parcel"});

struct job_head {
    content_volume volume{};
    instant now{};
    std::string kind{};
    json::value fields{};
};
BOOST_DESCRIBE_STRUCT(job_head, (), (volume, now, kind, fields))

struct job_reply_head {
    volume_outcome result = volume_outcome::unavailable;
    std::string message{};
    std::optional<volume_usage> usage{};
    std::string kind{};
    json::value fields{};
};
BOOST_DESCRIBE_STRUCT(job_reply_head, (), (result, message, usage, kind, fields))

template <class Variant>
json::value fields_of(const Variant& held) {
    return std::visit(
        []<class T>(const T& one) -> json::value {
            if constexpr (described_struct<T>) return encode(one);
            return json::object();
        },
        held);
}

template <class Variant, std::size_t Count>
bool read_alternative(const std::array<std::string_view, Count>& names, const std::string& kind,
                      const json::value& fields, Variant& into) {
    const auto index = static_cast<std::size_t>(std::ranges::find(names, kind) - names.begin());
    if (index == Count || !fields.is_object()) return false;
    decoder reader;
    boost::mp11::mp_with_index<Count>(index, [&](auto at) {
        [[maybe_unused]] auto& one = into.template emplace<decltype(at)::value>();
        if constexpr (described_struct<std::remove_reference_t<decltype(one)>>)
            reader.read_fields(fields.get_object(), one);
    });
    return reader.fault().empty();
}

/// Returns whether any had to go.
template <class T>
bool keep_sample(std::vector<T>& found, std::size_t most) {
    if (found.size() <= most) return false;
    std::ranges::shuffle(found, std::mt19937(std::random_device()()));
    found.resize(most);
    found.shrink_to_fit();
    return true;
}

void cut_down(volume_survey& found) {
    // Only the whole of the records can show that a directory is nobody's.
    if (keep_sample(found.records, most_surveyed_records)) found.directories.clear();
    keep_sample(found.directories, most_surveyed_directories);
}

/// Leaves `message` with what follows the head.
template <class Head>
std::optional<Head> read_head(std::string_view& message) {
    const std::string_view line = detail::take(message, message.find('\n'));
    detail::take(message, 1);
    constexpr auto most_objects =
        static_cast<std::ptrdiff_t>(most_surveyed_directories + 2 * most_surveyed_records + 8);
    if (std::ranges::count(line, '{') > most_objects || std::ranges::count(line, ',') > 3 * most_objects)
        return std::nullopt;
    json::parse_options options;
    options.allow_invalid_utf8 = true;
    boost::system::error_code error;
    const json::value parsed = json::parse(line, error, {}, options);
    return parsed.is_object() ? std::optional(decode<Head>(parsed.get_object())) : std::nullopt;
}

}  // namespace

std::string write_job(volume_request request) {
    const job_head head{request.volume, request.now, std::string(job_names.at(request.job.index())),
                        fields_of(request.job)};
    auto* const asked = std::get_if<job::versions>(&request.job);
    return json::serialize(encode(head)) + '\n' + (asked ? std::move(asked->data) : "");
}

std::optional<volume_request> read_job(std::string_view message) {
    const auto head = read_head<job_head>(message);
    volume_request request;
    if (!head || !read_alternative(job_names, head->kind, head->fields, request.job)) return std::nullopt;
    request.volume = head->volume;
    request.now = head->now;
    if (auto* const asked = std::get_if<job::versions>(&request.job)) asked->data = message;
    return request;
}

std::string write_job_reply(volume_reply reply) {
    if (auto* const found = std::get_if<volume_survey>(&reply.value)) cut_down(*found);
    const job_reply_head head{reply.result, reply.message, reply.usage,
                              std::string(wire_values.at(reply.value.index())), fields_of(reply.value)};
    auto* const piece = std::get_if<parcel>(&reply.value);
    return json::serialize(encode(head)) + '\n' + (piece ? std::move(piece->bytes) : "");
}

volume_reply read_job_reply(std::string_view message) {
    const auto head = read_head<job_reply_head>(message);
    volume_reply reply;
    if (!head || !read_alternative(wire_values, head->kind, head->fields, reply.value))
        return {volume_outcome::unavailable, "the volume agent's reply cannot be read"};
    if (auto* const found = std::get_if<volume_survey>(&reply.value)) cut_down(*found);
    reply.result = head->result;
    reply.message = head->message;
    reply.usage = head->usage;
    if (auto* const piece = std::get_if<parcel>(&reply.value)) piece->bytes = message;
    return reply;
}

}  // namespace volume
}  // namespace sandboxclaim
