#pragma once

#include <filesystem>

namespace kernlap::cli {

/// Whether a program or library uses or defines OpenCL's functions without symbol versions, as some vendors' loaders
/// do. False for anything that is not a readable 64-bit ELF file.
bool has_unversioned_opencl(const std::filesystem::path& file);

}  // namespace kernlap::cli
