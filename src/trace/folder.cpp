#include "trace/folder.hpp"

#include <fmt/format.h>
#include <sys/file.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <sstream>

#include "base/descriptor.hpp"
#include "base/text.hpp"
#include "kernlap/error.hpp"
#include "trace/layout.hpp"

namespace kernlap::trace {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kManifestName = "kernlap.manifest";
constexpr std::string_view kManifestTitle = "kernlap trace\n";

std::vector<fs::path> files_in(const fs::path& folder) {
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    // macOS leaves a hidden "._" twin of each file in archives and on shared drives.
    const bool hidden = entry.path().filename().string().starts_with('.');
    if (entry.path().extension() == kFileExtension && !hidden && entry.is_regular_file()) files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

std::string contents_of(const fs::path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

/// Whether a file is ours to remove: it has the magic, or its process never got as far as writing that.
bool is_process_file(const fs::path& path) {
  std::array<char, kFileMagic.size()> magic{};
  std::ifstream(path, std::ios::binary).read(magic.data(), magic.size());
  return magic == kFileMagic || magic == decltype(magic){};
}

Error unwritable(const fs::path& folder, int error) {
  return Error(fmt::format("cannot write a trace to {}: {}. Choose a writable folder with free space, with -o.",
                           shell_word(folder.string()), describe_errno(error)));
}

Error not_ours(const fs::path& folder) {
  return Error(
      fmt::format("{} exists and is not a kernlap trace, so it is left alone, even with --force. Choose a new or "
                  "empty folder with -o.",
                  shell_word(folder.string())));
}

}  // namespace

bool claim_folder(const fs::path& folder, const std::optional<Membership>& membership, bool replace) {
  const fs::path manifest_path = folder / kManifestName;
  std::error_code error;
  if (fs::exists(folder, error) && !fs::is_directory(folder, error)) throw not_ours(folder);
  fs::create_directories(folder, error);
  if (error) throw unwritable(folder, error.value());
  // In this order, because another rank may create the manifest between the two questions.
  if (!fs::is_empty(folder) && !fs::exists(manifest_path)) throw not_ours(folder);

  const Descriptor manifest(manifest_path.c_str(), O_RDWR | O_CREAT | O_APPEND | O_NOFOLLOW);
  if (!manifest || access(folder.c_str(), W_OK) != 0) throw unwritable(folder, errno);
  flock(manifest.get(), LOCK_EX);
  const std::string found = contents_of(manifest_path);
  if (!found.empty() && !found.starts_with(kManifestTitle)) throw not_ours(folder);

  std::string title(kManifestTitle);
  std::string addition;
  if (membership) {
    title += fmt::format("launch {:016x}\n", membership->launch);
    addition = fmt::format("rank {}\n", membership->rank);
  }
  // A rank that is already listed marks an earlier launch, where the launcher's ids repeat.
  const bool joins = membership && found.starts_with(title) && found.find(addition) == std::string::npos;
  if (!joins) {
    const std::vector<fs::path> files = files_in(folder);
    if (!replace && !(found.empty() && files.empty())) return false;
    for (const fs::path& file : files) {
      if (is_process_file(file)) fs::remove(file);
    }
    if (ftruncate(manifest.get(), 0) != 0) throw unwritable(folder, errno);
    addition.insert(0, title);
  }
  if (write(manifest.get(), addition.data(), addition.size()) < 0) throw unwritable(folder, errno);
  return true;
}

void claim_folder_or_refuse(const fs::path& folder, const std::optional<Membership>& membership, bool replace) {
  if (claim_folder(folder, membership, replace)) return;
  throw Error(fmt::format("{} already exists and holds a trace. Add --force to replace it, or choose another with -o.",
                          shell_word(folder.string())));
}

std::vector<fs::path> process_files(const fs::path& path) {
  const std::string name = shell_word(path.string());
  try {
    if (!fs::exists(path))
      throw Error(fmt::format("{} does not exist. Give the folder that `kernlap run` wrote.", name));
    if (!fs::is_directory(path)) return {path};
    std::vector<fs::path> files = files_in(path);
    if (files.empty() && !fs::exists(path / kManifestName)) {
      throw Error(fmt::format("{} is not a kernlap trace. Give the folder that `kernlap run` wrote.", name));
    }
    return files;
  } catch (const fs::filesystem_error& error) {
    throw Error(fmt::format("cannot read {}: {}. Check its permissions.", name, error.code().message()));
  }
}

}  // namespace kernlap::trace
