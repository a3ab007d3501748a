#include "cli/missed_work.hpp"

#include <fmt/format.h>
#include <sys/shm.h>
#include <unistd.h>

#include <cstring>
#include <thread>

#include "base/text.hpp"
#include "cli/other_process.hpp"
#include "trace/environment.hpp"
#include "trace/layout.hpp"

namespace kernlap::cli {

// Anyone may write to it, because a process that has changed its user must.
MissedProcessList::MissedProcessList(const std::string& prefix)
    : id_(shmget(IPC_PRIVATE, sizeof(trace::MissedProcesses), 0666)) {
  void* memory = shmat(id_, nullptr, 0);
  shmctl(id_, IPC_RMID, nullptr);  // It lasts while it is attached, and so goes however we end.
  if (reinterpret_cast<std::intptr_t>(memory) == -1) return;
  missed_ = static_cast<trace::MissedProcesses*>(memory);
  missed_->run_hash = trace::stable_hash(prefix);
}

MissedProcessList::~MissedProcessList() {
  if (missed_ != nullptr) shmdt(missed_);
}

std::string MissedProcessList::warning() const {
  if (missed_ == nullptr || missed_->count == 0) return {};
  const trace::MissedProcesses missed = *missed_;
  return fmt::format("{} not recorded, because {} cannot create its file in the trace's folder: {}.{}",
                     counted(missed.count, "process") + (missed.count == 1 ? " was" : " were"),
                     std::string_view(missed.first_name, strnlen(missed.first_name, sizeof missed.first_name)),
                     describe_errno(missed.first_error),
                     missed.first_error == EACCES ? " If it changes its user, start kernlap as that user." : "");
}

namespace {

using namespace std::chrono_literals;

std::vector<std::string> processes_running_now(const std::string& prefix) {
  const OtherProcess self(getpid());
  std::vector<std::string> names;
  for (const pid_t pid : all_processes()) {
    const OtherProcess process(pid);
    if (pid == getpid() || !process.has_memory() || process.start_time() < self.start_time()) continue;
    std::optional<Environment> environment = process.environment();
    // It is empty in the middle of an exec, which is where a child that has just been put in the background may be.
    for (int tries = 0; environment && environment->empty() && tries < 10; ++tries) {
      std::this_thread::sleep_for(1ms);
      environment = process.environment();
    }
    if (environment && (*environment)[trace::kPrefixVariable] == prefix) names.push_back(OtherProcess(pid).name());
  }
  return names;
}

}  // namespace

std::vector<std::string> processes_still_running(const std::string& prefix) {
  // A helper, such as Python's resource tracker, ends just after its parent.
  std::vector<std::string> names = processes_running_now(prefix);
  for (int tries = 0; !names.empty() && tries < 5; ++tries) {
    std::this_thread::sleep_for(20ms);
    names = processes_running_now(prefix);
  }
  return names;
}

}  // namespace kernlap::cli
