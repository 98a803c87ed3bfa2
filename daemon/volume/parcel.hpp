#pragma once

#include "volume/tree_copy.hpp"

/// A tree travels as a series of parcels. Each is read and written by itself, so neither end keeps anything between
/// two, and reading needs no space on the volume.
namespace sandboxclaim::volume {

struct parcel_contents {
    /// Where the next parcel starts; empty for the last.
    std::string cursor{};
    bool is_first{};
    /// Of this parcel alone.
    tree_summary tree{};
};

/// The parcel that starts at `cursor`, which is empty for the first.
std::string pack_parcel(const directory& source, const std::string& cursor, const walk_rules& rules);

/// Writes a parcel's files under `destination` or, with none, only looks at it.
parcel_contents unpack_parcel(std::string_view bytes, const directory* destination);

}  // namespace sandboxclaim::volume
