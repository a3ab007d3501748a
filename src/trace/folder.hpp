// A trace is a folder: a manifest, and a file for each process that used OpenCL.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

namespace kernlap::trace {

/// One process's place in a parallel launch.
struct Membership {
  std::uint64_t launch = 0;  ///< The same for all its processes.
  std::uint64_t rank = 0;
};

/// Makes `folder` ready for a run to write into: creates it, joins the trace that another rank of the same launch has
/// begun there, or, with `replace`, empties the trace that it holds. Nothing but a trace's own files is ever removed.
/// Returns false, having changed nothing, if a trace is in the way. Throws Error if anything else is.
bool claim_folder(const std::filesystem::path& folder, const std::optional<Membership>& membership, bool replace);
/// The same, but a trace in the way throws Error too.
void claim_folder_or_refuse(const std::filesystem::path& folder, const std::optional<Membership>& membership,
                            bool replace);

/// The process files of a trace, by name. `path` may also be one such file. Throws Error if it is no trace.
std::vector<std::filesystem::path> process_files(const std::filesystem::path& path);

}  // namespace kernlap::trace
