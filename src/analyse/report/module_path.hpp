// Where a network's node is in the tree of modules that its author wrote.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace kernlap::analysis {

/// The outermost module comes first. A number stays with the name before it: {"encoder", "layer.3", "attention"}.
using ModulePath = std::vector<std::string>;

/// Splits at slashes, or at dots if there is no slash. A node's name gives its module's path and then a last part.
ModulePath split_module_path(std::string_view text);

/// What numbered siblings have in common: "layer" for "layer.3" and "layer_3". The 1 of "conv1" is part of the name.
std::string_view without_number(std::string_view part);

/// Whether two paths belong to the same module or to its numbered siblings is whether these are equal.
ModulePath without_numbers(ModulePath path);

/// Puts "*" for each number in `pattern` that `sibling` does not share. Both are of one length.
void widen_pattern(ModulePath& pattern, const ModulePath& sibling);

std::string path_text(const ModulePath& path);

}  // namespace kernlap::analysis
