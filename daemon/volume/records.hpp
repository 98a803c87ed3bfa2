#pragma once

#include "volume/directory.hpp"

#include <sandboxclaim/model/stored.hpp>

#include <boost/json/parse.hpp>

namespace sandboxclaim::volume {

/// Nothing if the record is missing or damaged. One of a newer format throws, so that it is never written over.
template <class Record>
std::optional<Record> read_record(const directory& folder, const std::string& name) {
    constexpr std::size_t max_record_bytes = std::size_t{16} * 1024;
    boost::system::error_code damaged;
    const json::value stored = json::parse(folder.read_file(name, max_record_bytes).value_or(""), damaged);
    if (!stored.is_object()) return std::nullopt;
    auto record = decode<Record>(stored.get_object());
    if (record.format_version <= stored_format_version) return record;
    throw std::runtime_error(fmt::format("{}/{} was written by a newer version of sandboxclaim", folder.path(), name));
}

template <class Record>
void write_record(const directory& folder, const std::string& name, const Record& record, bool durable = false) {
    folder.replace_file(name, json::serialize(encode(record)), durable);
}

}  // namespace sandboxclaim::volume
