#include "cli/other_process.hpp"

#include <fmt/format.h>

#include <fstream>
#include <sstream>

namespace kernlap::cli {
namespace {

/// The zero-ended words of one of a process's files.
std::optional<std::vector<std::string>> words_in(pid_t pid, const char* name) {
  std::ifstream file(fmt::format("/proc/{}/{}", pid, name));
  if (!file) return std::nullopt;
  std::vector<std::string> words;
  for (std::string word; std::getline(file, word, '\0');) words.push_back(word);
  return words;
}

}  // namespace

OtherProcess::OtherProcess(pid_t pid) : pid_(pid) {
  const auto words = words_in(pid, "stat");
  if (!words || words->empty()) return;
  const std::string& status = words->front();
  const std::size_t open = status.find('(');
  const std::size_t close = status.rfind(')');
  name_ = status.substr(open + 1, close - open - 1);
  std::istringstream numbers(status.substr(close + 3));  // Past the letter for its state.
  for (std::uint64_t number = 0; numbers >> number;) fields_.push_back(number);
}

std::vector<std::string> OtherProcess::arguments() const {
  return words_in(pid_, "cmdline").value_or(std::vector<std::string>());
}

std::optional<Environment> OtherProcess::environment() const {
  const auto entries = words_in(pid_, "environ");
  if (!entries) return std::nullopt;
  Environment environment;
  for (const std::string& entry : *entries)
    environment.emplace(entry.substr(0, entry.find('=')), entry.substr(entry.find('=') + 1));
  return environment;
}

std::vector<pid_t> all_processes() {
  std::vector<pid_t> pids;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    if (const pid_t pid = std::atoi(entry.path().filename().c_str()); pid > 0) pids.push_back(pid);
  }
  return pids;
}

}  // namespace kernlap::cli
