#include "base/temporary_path.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>

#include "base/text.hpp"
#include "kernlap/error.hpp"

namespace kernlap {
namespace {

/// A signal handler may take no lock, so the list is a fixed one. No command has half as many at once.
constinit std::array<std::atomic<const char*>, 16> temporary_paths{};
constinit pid_t cleaning_process = 0;

/// With system calls alone, for a signal handler.
void remove_tree(int parent, const char* name) {
  if (unlinkat(parent, name, 0) == 0) return;
  const int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  if (folder < 0) return;
  alignas(dirent64) std::array<char, 2048> entries{};
  for (ssize_t size = 0; (size = getdents64(folder, entries.data(), entries.size())) > 0;) {
    for (ssize_t offset = 0; offset < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(entries.data() + offset);
      const std::string_view inner = entry->d_name;
      if (inner != "." && inner != "..") remove_tree(folder, entry->d_name);
      offset += entry->d_reclen;
    }
  }
  close(folder);
  unlinkat(parent, name, AT_REMOVEDIR);
}

void remove_and_end(int signal) {
  for (const std::atomic<const char*>& listing : temporary_paths) {
    // A forked child has this handler too, until it calls exec.
    if (const char* path = listing; path != nullptr && getpid() == cleaning_process) remove_tree(AT_FDCWD, path);
  }
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace

TemporaryPath::TemporaryPath(std::filesystem::path path) : path_(std::move(path)) {
  for (std::atomic<const char*>& listing : temporary_paths) {
    if (const char* none = nullptr; !listing.compare_exchange_strong(none, path_.c_str())) continue;
    listing_ = &listing;
    return;
  }
}

TemporaryPath::~TemporaryPath() {
  remove_tree(AT_FDCWD, path_.c_str());
  if (listing_ != nullptr) *listing_ = nullptr;
}

TemporaryPath make_temporary_folder() {
  std::string name = (std::filesystem::temp_directory_path() / "kernlap-XXXXXX").string();
  if (mkdtemp(name.data()) == nullptr)
    throw Error("cannot make a temporary folder: " + describe_errno(errno) + ". Set TMPDIR to a writable folder.");
  return TemporaryPath(name);
}

void remove_temporary_paths_on_signals() {
  cleaning_process = getpid();
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGALRM, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU}) {
    if (std::signal(signal, remove_and_end) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

}  // namespace kernlap
