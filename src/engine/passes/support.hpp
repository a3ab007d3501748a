#pragma once

#include "engine/graph/outline.hpp"
#include "kernlap/registry.hpp"

namespace kernlap::passes {

/// Looks at every node that an output needs, in subgraphs too. Throws Error, listing all that is not supported, or for
/// a name in `on_host` that no node has. Gives a warning for each attribute that a built-in operator does not have.
std::vector<std::string> check_support(const graph::Outline& outline, const Registry& registry,
                                       const std::set<std::string>& on_host);

/// The name of a node in a subgraph of the one called `outer`, if there is one.
std::string inner_name(const std::string& outer, const std::string& name);

}  // namespace kernlap::passes
