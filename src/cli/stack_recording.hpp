// What `kernlap run --stacks` itself adds to a trace: samples while the program runs, and names afterwards.
#pragma once

#include "cli/commands.hpp"
#include "record/sample/sampler.hpp"

namespace kernlap::cli {

class StackRecording {
 public:
  /// Samples the programs that this thread starts from now on.
  StackRecording(const RunOptions& options, trace::File& file, const std::string& python_threads);

  /// Stops sampling, and stores the names of the addresses in `files`, while the programs are still as they were.
  void finish(std::span<const std::filesystem::path> files);

 private:
  bool may_download_;
  trace::Writer writer_;
  unwind::StackIds ids_;
  unwind::StackTable table_{writer_, ids_};
  sample::Sampler sampler_;
};

}  // namespace kernlap::cli
