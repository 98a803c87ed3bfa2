#pragma once

#include <sandboxclaim/model/resource.hpp>

#include <map>
#include <string_view>

namespace sandboxclaim::offline {

struct schema;

/// The chart's CRDs as they were when this was built, by plural.
const std::map<std::string_view, std::string_view>& crd_texts();

/// Reads a CRD the first time that it is asked for.
const schema& schema_of_kind(resource type);

}  // namespace sandboxclaim::offline
