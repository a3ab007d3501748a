#pragma once

#include <filesystem>
#include <functional>
#include <iosfwd>

namespace kernlap {

/// Has `write` fill a new file beside `path`, then renames it to `path`: a failure leaves any earlier file as it was.
/// Throws Error.
void write_file(const std::filesystem::path& path, const std::function<void(std::ostream&)>& write);

}  // namespace kernlap
