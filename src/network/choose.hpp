#pragma once

#include <set>

#include "graph/resolve.hpp"
#include "kernlap/registry.hpp"

namespace kernlap::network {

using Entry = std::pair<Registry::Key, Implementation>;
/// By the layer's name. Views have none.
using Choices = std::map<std::string, const Entry*>;

/// Finds each layer's implementation, notes its formula, and adds the transposes that its layout needs. Throws Error,
/// naming the keys that it looked for.
Choices choose_implementations(graph::Resolved& graph, const Registry& registry, const std::set<std::string>& on_host);

}  // namespace kernlap::network
