// Which implementation runs each op: a user's before ours, and OpenCL before the host.
#pragma once

#include "engine/passes/resolved.hpp"

namespace kernlap::passes {

using Entry = std::pair<Registry::Key, Implementation>;

bool has_users_implementation(const Registry& registry, const std::string& type);
/// Whether one of those has a key of a type other than float32 and int64, and so wants its inputs as they are.
bool takes_stored_types(const Registry& registry, const std::string& type);
/// The one that goes before the built-in `definition`, or null.
const Entry* users_implementation(const Layer& layer, const ops::Definition* definition, const Registry& registry,
                                  bool host_only);

/// Also notes each op's formula, and adds the transposes that its layout needs. Throws Error, naming the keys that it
/// looked for.
void choose_implementations(Resolved& stage, const Registry& registry, bool has_float64);

/// What `meaning` folds a layer to, with integers of four bits unpacked where the layer's outputs are.
std::vector<Tensor> fold_on_host(const Layer& layer, const Operator& meaning);

}  // namespace kernlap::passes
