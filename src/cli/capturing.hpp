// What `run --capture` does before and after the program.
#pragma once

#include "cli/commands.hpp"
#include "cli/launch/capture_environment.hpp"
#include "trace/folder.hpp"

namespace kernlap::cli {

/// Makes the private folders, and tells the recorder what to capture. It gives the folder of the run's drafts, for the
/// caller to remove. Throws Error.
std::filesystem::path prepare_captures(const std::vector<LaunchChoice>& choices, const trace::Claim& claim,
                                       Environment& environment);

/// Gives a message for each choice that no launch met, which lists the kernels that did run.
class UnmetChoices : public analysis::Gatherer<std::vector<std::string>> {
 public:
  explicit UnmetChoices(std::span<const LaunchChoice> choices) : choices_(choices) {}
  std::vector<std::string> finish() override;

 private:
  void add_process(const analysis::ProcessRun& part) override;

  std::span<const LaunchChoice> choices_;
  std::map<std::string, std::map<timeline::Index, std::uint64_t>, std::less<>> launches_;  ///< By kernel and process.
};

}  // namespace kernlap::cli
