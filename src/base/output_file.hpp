#pragma once

#include <filesystem>
#include <functional>
#include <iosfwd>
#include <string_view>

namespace kernlap {

/// Has `write` fill a new file beside `path`, then renames it to `path`: a failure leaves any earlier file as it was.
/// Throws Error.
void write_file(const std::filesystem::path& path, const std::function<void(std::ostream&)>& write);

/// The same, for a writer that opens the file itself. It gets the path of a draft, which exists and is empty.
void replace_file(const std::filesystem::path& path, const std::function<void(const std::filesystem::path&)>& write);

/// Throws Error if the two are the same file.
void refuse_to_replace_input(const std::filesystem::path& output, const std::filesystem::path& input);

/// Throws the Error that says why `path` could not be written.
[[noreturn]] void fail_to_write(const std::filesystem::path& path, std::string_view cause);

}  // namespace kernlap
