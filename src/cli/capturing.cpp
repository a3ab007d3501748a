#include "cli/capturing.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/stat.h>

#include <ranges>

#include "base/output_file.hpp"
#include "base/text.hpp"
#include "trace/captured/launch.hpp"
#include "trace/environment.hpp"

namespace kernlap::cli {
namespace {

bool means_all(const LaunchChoice& choice) { return choice.kernel == "all" && choice.number == 0; }

std::uint64_t number_of(const LaunchChoice& choice) { return std::max<std::uint64_t>(choice.number, 1); }

}  // namespace

std::filesystem::path prepare_captures(const std::vector<LaunchChoice>& choices, const trace::Claim& claim,
                                       Environment& environment) {
  const std::filesystem::path folder = claim.folder() / captured::kFolder;
  const std::string drafts = std::string(captured::kDraftsFolder) + claim.destination().prefix;
  for (const std::filesystem::path& path : {folder, folder / captured::kDataFolder, folder / drafts}) {
    if (is_foreign(path.c_str())) fail_to_write(path, "it is a link, or another user's");
    if (mkdir(path.c_str(), S_IRWXU) != 0 && (errno != EEXIST || chmod(path.c_str(), S_IRWXU) != 0))
      fail_to_write(path, describe_errno(errno));
  }
  std::string& lines = environment[trace::kCaptureVariable];
  for (const LaunchChoice& choice : choices)
    lines += means_all(choice) ? "all\n" : fmt::format("{}:{}\n", choice.kernel, number_of(choice));
  return std::filesystem::path(claim.destination().link) / captured::kFolder / drafts;
}

void UnmetChoices::add_process(const analysis::ProcessRun& part) {
  const timeline::Process& process = part.process;
  std::map<std::string_view, std::uint64_t> counts;
  for (const timeline::Command& command : process.commands) {
    if (command.launch != timeline::kNone && command.is_own) ++counts[process.name_of(command)];
  }
  for (const timeline::Thread& thread : process.threads) {
    if (thread.unreturned_kernel != timeline::kNone) ++counts[process.kernels[thread.unreturned_kernel].name];
  }
  for (const auto& [name, count] : counts) launches_[std::string(name)][part.number] += count;
}

std::vector<std::string> UnmetChoices::finish() {
  std::map<std::string_view, std::uint64_t> most_launches;  // In any one process.
  for (const auto& [name, counts] : launches_) most_launches[name] = std::ranges::max(counts | std::views::values);
  std::vector<std::string> messages;
  for (const LaunchChoice& choice : choices_) {
    std::uint64_t most = 0;
    for (const auto& [name, count] : most_launches) most = std::max(most, choice.names(std::string(name)) ? count : 0);
    if (most == 0 && !means_all(choice)) {
      messages.push_back(fmt::format(
          "--capture found no launch of a kernel named {}. {}.", shell_word(choice.kernel),
          most_launches.empty() ? "No kernel ran"
                                : fmt::format("These ran: {}", fmt::join(most_launches | std::views::keys, ", "))));
    } else if (most < choice.number) {
      messages.push_back(fmt::format("--capture found no launch {} of {}, which had {}.", choice.number, choice.kernel,
                                     counted(most, "launch")));
    }
  }
  return messages;
}

}  // namespace kernlap::cli
