#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "trace/destination.hpp"

namespace kernlap::cli {

inline constexpr std::string_view kAnnotateLibrary = "libkernlap_annotate.so";
inline constexpr std::string_view kOpencvLibrary = "libkernlap_opencv.so";

/// Variables to set for a child, on top of our own.
using Environment = std::map<std::string, std::string>;

/// What makes `program` and its descendants record into `destination`. It keeps the user's own layers and preloads.
/// Throws Error if kernlap's libraries are missing.
Environment capture_environment(const trace::Destination& destination, const std::filesystem::path& program);

/// The folder that holds kernlap's libraries. Throws Error, listing the paths tried.
std::filesystem::path library_folder();

std::filesystem::path own_executable();

/// The file that programs get as libOpenCL.so.1, which stays loaded. Empty if there is none.
std::string loader_path();

}  // namespace kernlap::cli
