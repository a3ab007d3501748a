#pragma once

#include <set>

#include "engine/graph/resolve.hpp"
#include "kernlap/registry.hpp"

struct kernlap::detail::RegistryContents {
  static const auto& operators(const Registry& registry) { return registry.operators_; }
  /// In the order in which they are tried within an engine: the latest first.
  static const auto& implementations(const Registry& registry) { return registry.implementations_; }
};

namespace kernlap::network {

using Entry = std::pair<Registry::Key, Implementation>;
/// By the layer's name. Views have none.
using Choices = std::map<std::string, const Entry*>;

/// Finds each layer's implementation, notes its formula, and adds the transposes that its layout needs. Throws Error,
/// naming the keys that it looked for.
Choices choose_implementations(graph::Resolved& graph, const Registry& registry, const std::set<std::string>& on_host);

}  // namespace kernlap::network
