// Results that are slow to make, kept in $KERNLAP_CACHE, or else in kernlap/ in the user's cache folder. Processes may
// share it. With no folder, or none that can be written, nothing is kept.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace kernlap {

/// `key` holds all that the result depends on. A damaged entry counts as none.
std::optional<std::string> read_cached(std::string_view kind, std::string_view key);
/// False if it could not be kept.
bool write_cached(std::string_view kind, std::string_view key, std::string_view contents);

}  // namespace kernlap
