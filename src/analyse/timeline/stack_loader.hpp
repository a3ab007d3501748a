// Gives a process its stacks, with names, and its samples. Both names and samples are in its run's own file.
#pragma once

#include <filesystem>
#include <functional>

#include "analyse/timeline/sites.hpp"
#include "analyse/timeline/stack_records.hpp"
#include "trace/damage.hpp"

namespace kernlap::timeline {

/// The functions at an address, the innermost first. It need set only their `function`, `file` and `line`.
using Namer = std::function<std::vector<Frame>(const Module& module, std::uint64_t address)>;

struct StackOptions {
  SiteRule sites = {};
  Namer namer = {};  ///< Asked once for each address whose name the trace lacks, as after `kernlap run` was killed.
};

class StackLoader {
 public:
  StackLoader(const StackOptions& options, trace::DamageList& damages) : options_(options), damages_(damages) {}

  /// `process` was read from `file`, and its times are still the host's. It refers to stacks by their positions in
  /// `stored`.
  void complete(Process& process, const StackRecords& stored, const std::filesystem::path& file);

 private:
  struct RunFile {
    StackRecords stored;
    std::map<std::uint64_t, std::vector<Sample>> samples;  ///< By pid.
    std::map<Module, std::map<std::uint64_t, std::vector<Frame>>> names;
  };
  class FrameList;

  RunFile& run_file_for(const std::filesystem::path& process_file);

  const StackOptions& options_;
  trace::DamageList& damages_;
  std::map<std::filesystem::path, RunFile> run_files_;
};

/// Asks `namer` all that loading these process files would, in a fraction of the time and memory.
void ask_for_names(std::span<const std::filesystem::path> files, const Namer& namer);

}  // namespace kernlap::timeline
