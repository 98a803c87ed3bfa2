#pragma once

#include "kube/access.hpp"

namespace sandboxclaim::kube {

/// Merges the files as kubectl does and reads the current context. Throws `config_error`.
cluster_access read_kubeconfig(const std::vector<std::filesystem::path>& files);

}  // namespace sandboxclaim::kube
