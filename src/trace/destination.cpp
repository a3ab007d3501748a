#include "trace/destination.hpp"

#include <sys/shm.h>

#include <array>
#include <atomic>
#include <cstring>

#include "base/descriptor.hpp"
#include "trace/layout.hpp"

namespace kernlap::trace {
namespace {

/// A folder that another run has since taken over is no longer ours.
bool lists_run(const std::string& folder, const std::string& prefix) {
  const Descriptor manifest((folder + '/').append(kManifestName).c_str(), O_RDONLY);
  if (!manifest) return false;
  std::string text;
  std::array<char, 4096> block{};
  for (ssize_t size = 0; (size = read(manifest.get(), block.data(), block.size())) > 0;)
    text.append(block.data(), static_cast<std::size_t>(size));
  errno = ENOENT;
  return text.find("\nrun " + prefix + '\n') != std::string::npos;
}

}  // namespace

std::string Destination::locate() const {
  if (link.empty() || lists_run(folder, prefix)) return folder;
  const int error = errno;
  if (lists_run(link, prefix)) return link;
  errno = error;
  return {};
}

void Destination::report_missed(int error) const {
  shmid_ds segment{};
  if (shmctl(missed_list, IPC_STAT, &segment) != 0 || segment.shm_segsz != sizeof(MissedProcesses)) return;
  void* memory = shmat(missed_list, nullptr, 0);
  if (reinterpret_cast<std::intptr_t>(memory) == -1) return;
  auto& missed = *static_cast<MissedProcesses*>(memory);
  if (missed.run_hash == stable_hash(prefix) && std::atomic_ref(missed.count)++ == 0) {
    missed.first_error = error;
    std::strncpy(missed.first_name, program_invocation_short_name, sizeof missed.first_name - 1);
  }
  shmdt(memory);
}

}  // namespace kernlap::trace
