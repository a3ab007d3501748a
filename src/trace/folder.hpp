// A trace is a folder: a manifest, and a file for each process that used OpenCL.
#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "base/descriptor.hpp"
#include "trace/destination.hpp"
#include "trace/launcher.hpp"

namespace kernlap::trace {

/// One run's right to write into a trace. While it lasts, no other run removes the trace.
class Claim {
 public:
  /// Makes `folder` ready: creates it, joins the trace that another rank of the same launch has begun there, or, with
  /// `replace`, empties the trace that it holds. Nothing but a finished trace's own files is ever removed.
  /// Gives nothing, having changed nothing, if a trace is in the way. Throws Error if anything else is.
  static std::optional<Claim> try_take(const std::filesystem::path& folder, const std::optional<Membership>& membership,
                                       bool replace);
  /// The same, but a trace in the way throws Error too.
  static Claim take(const std::filesystem::path& folder, const std::optional<Membership>& membership, bool replace);

  const Destination& destination() const { return destination_; }
  /// The path that was claimed, unless the folder has been moved since.
  std::filesystem::path folder() const;

  /// The files of this run's processes, and not those of other ranks. Its own file comes last.
  std::vector<std::filesystem::path> own_files(bool with_run_file = false) const;

  /// Makes the file through which the trace is paused and resumed, unless another rank has.
  void take_requests() const;

  /// Stores a line for every later report to repeat.
  void add_warning(const std::string& text) const;

 private:
  Claim(std::filesystem::path folder, Descriptor manifest, std::string prefix);

  std::filesystem::path claimed_;
  Descriptor manifest_;
  Descriptor open_folder_;
  Destination destination_;
};

/// The process files of a trace, by name. `path` may also be one such file. Throws Error if it is no trace.
std::vector<std::filesystem::path> process_files(const std::filesystem::path& path);

/// The own file of the run that recorded a process, if that is beside the process's file. Otherwise empty.
std::filesystem::path run_file_of(const std::filesystem::path& process_file);

/// Removes the files of a finished trace, and its folder unless someone has put more there.
void remove_snapshot(const std::filesystem::path& folder);

/// All of a trace's.
std::vector<std::filesystem::path> run_files(const std::filesystem::path& folder);

/// Where a file's run keeps its DroppedData.
std::filesystem::path dropped_file_of(const std::filesystem::path& file);

/// A run that has ended may have left a process that is still writing.
bool is_being_written(const std::filesystem::path& folder);

/// The machines besides this one that have a run in a trace.
std::vector<std::string> other_hosts(const std::filesystem::path& folder);

/// As a manifest holds it.
std::string warning_line(std::string text);

/// Those that Claim::add_warning stored in a trace.
std::vector<std::string> manifest_warnings(const std::filesystem::path& path);

}  // namespace kernlap::trace
