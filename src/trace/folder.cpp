#include "trace/folder.hpp"

#include <fnmatch.h>
#include <sys/utsname.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <iomanip>
#include <random>
#include <set>
#include <sstream>

#include "base/text.hpp"
#include "kernlap/error.hpp"
#include "trace/captured/contents.hpp"
#include "trace/captured/launch.hpp"
#include "trace/layout.hpp"
#include "trace/locks.hpp"

namespace kernlap::trace {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kManifestTitle = "kernlap trace\n";
constexpr std::string_view kWarningLine = "warning ";

std::vector<fs::path> files_in(const fs::path& folder, std::string_view extension = kFileExtension) {
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    // macOS leaves a hidden "._" twin of each file in archives and on shared drives.
    const bool hidden = entry.path().filename().string().starts_with('.');
    if (entry.path().extension() == extension && !hidden && entry.is_regular_file()) files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

std::vector<fs::path> stored_files(const fs::path& folder) {
  std::vector<fs::path> files;
  for (const std::string_view extension : {kFileExtension, kRunFileExtension, kSegmentExtension, kDroppedExtension})
    std::ranges::copy(files_in(folder, extension), std::back_inserter(files));
  return files;
}

std::string contents_of(const fs::path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

/// Whether a file is ours to remove: it is named after a listed run, or has the magic, or its process never got as far
/// as writing that.
bool is_process_file(const fs::path& path, const std::string& manifest) {
  const std::string name = path.filename().string();
  if (manifest.find("\nrun " + name.substr(0, name.find_first_of("-.", name.find('_'))) + "\n") != std::string::npos)
    return true;
  std::array<char, kFileMagic.size()> magic{};
  std::ifstream(path, std::ios::binary).read(magic.data(), magic.size());
  return magic == kFileMagic || magic == decltype(magic){};
}

/// Leaves whatever else the user has put there, such as an edited source.
void remove_captures(const fs::path& trace) {
  const fs::path folder = trace / captured::kFolder;
  const fs::path data = folder / captured::kDataFolder;
  for (const fs::path& place : {data, folder}) {
    if (is_foreign(folder.c_str()) || is_foreign(place.c_str()) || !fs::is_directory(place)) continue;
    for (const fs::directory_entry& entry : std::vector(fs::directory_iterator(place), {})) {
      const std::string name = entry.path().filename().string();
      const char* pattern = place == data ? "+([0-9a-f]).@(cl|h|bin)" : "*.+([0-9]).+([0-9]).json";
      const bool is_named_by_us = fnmatch(pattern, name.c_str(), FNM_EXTMATCH) == 0 &&
                                  (place != data || name.find('.') == captured::kDigestLength);
      if (is_named_by_us || name.starts_with(captured::kDraftsFolder)) fs::remove_all(entry.path());
    }
    rmdir(place.c_str());
  }
}

Error unwritable(const fs::path& folder, int error) {
  return Error("cannot write a trace to " + shell_word(folder.string()) + ": " + describe_errno(error) +
               ". Choose a writable folder with free space, with -o.");
}

Error not_ours(const fs::path& folder) {
  return Error(shell_word(folder.string()) +
               " exists and is not a kernlap trace, so it is left alone, even with --force. Choose a new or empty "
               "folder with -o.");
}

std::string own_host() {
  utsname system{};
  uname(&system);
  std::string host = system.nodename;
  std::erase_if(host, [](unsigned char c) { return std::isalnum(c) == 0 && c != '-'; });
  return host;
}

std::string hexadecimal(std::uint64_t number, int digits) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  text << std::hex << std::setfill('0') << std::setw(digits) << number;
  return text.str();
}

/// Tells a run's files from those of other ranks.
std::string new_prefix() { return own_host() + '_' + hexadecimal(std::random_device{}(), 8); }

/// Each name is the run's prefix, a pid and a random number.
std::string prefix_of(const fs::path& file) {
  const std::string name = file.filename().string();
  return name.substr(0, name.rfind('-', name.rfind('-') - 1));
}

std::vector<std::string> manifest_lines(const fs::path& folder, std::string_view start) {
  std::vector<std::string> lines;
  std::ifstream manifest(folder / kManifestName);
  for (std::string line; std::getline(manifest, line);) {
    if (line.starts_with(start)) lines.push_back(line.substr(start.size()));
  }
  return lines;
}

Descriptor open_manifest(const fs::path& folder) {
  const fs::path path = folder / kManifestName;
  std::error_code error;
  if (fs::exists(folder, error) && !fs::is_directory(folder, error)) throw not_ours(folder);
  fs::create_directories(folder, error);
  if (error) throw unwritable(folder, error.value());
  // In this order, because another rank may create the manifest between the two questions.
  if (!fs::is_empty(folder) && !fs::exists(path)) throw not_ours(folder);
  Descriptor manifest(path.c_str(), O_RDWR | O_CREAT | O_APPEND | O_NOFOLLOW);
  if (!manifest || access(folder.c_str(), W_OK) != 0) throw unwritable(folder, errno);
  return manifest;
}

}  // namespace

Claim::Claim(fs::path folder, Descriptor manifest, std::string prefix)
    : claimed_(std::move(folder)), manifest_(std::move(manifest)), open_folder_(claimed_.c_str(), O_PATH) {
  destination_ = {
      .folder = fs::absolute(claimed_).string(),
      .prefix = std::move(prefix),
      .link = "/proc/" + fs::read_symlink("/proc/self").string() + "/fd/" + std::to_string(open_folder_.get())};
}

std::optional<Claim> Claim::try_take(const fs::path& folder, const std::optional<Membership>& membership,
                                     bool replace) {
  Descriptor manifest = open_manifest(folder);
  std::string prefix = new_prefix();
  {
    const ManifestLock lock(manifest);
    const std::string found = contents_of(folder / kManifestName);
    if (!found.empty() && !found.starts_with(kManifestTitle)) throw not_ours(folder);

    std::string title(kManifestTitle);
    std::string addition;
    if (membership) {
      title += "launch " + hexadecimal(membership->launch, 16) + '\n';
      addition = "rank " + std::to_string(membership->rank) + "\n";
    }
    // A rank that is already listed marks an earlier launch, where the launcher's ids repeat.
    const bool joins = membership && found.starts_with(title) && found.find('\n' + addition) == std::string::npos;
    if (!joins) {
      const std::vector<fs::path> files = stored_files(folder);
      if ((!replace && !(found.empty() && files.empty())) || is_being_written(folder)) return std::nullopt;
      for (const fs::path& file : files) {
        if (is_process_file(file, found)) fs::remove(file);
      }
      remove_captures(folder);
      fs::remove(folder / kControlName);
      if (ftruncate(manifest.get(), 0) != 0) throw unwritable(folder, errno);
      addition.insert(0, title);
    }
    addition += "run " + prefix + "\n";
    if (write(manifest.get(), addition.data(), addition.size()) < 0) throw unwritable(folder, errno);
    mark_in_use(manifest);
  }
  return Claim(folder, std::move(manifest), std::move(prefix));
}

Claim Claim::take(const fs::path& folder, const std::optional<Membership>& membership, bool replace) {
  if (std::optional<Claim> claim = try_take(folder, membership, replace)) return std::move(*claim);
  const std::string name = shell_word(folder.string());
  if (is_being_written(folder)) {
    throw Error(name +
                " holds a trace that another run is still writing, so it is left alone, even with --force. Wait for "
                "that run and its processes to end, or choose another folder with -o.");
  }
  throw Error(name + " already exists and holds a trace. Add --force to replace it, or choose another with -o.");
}

fs::path Claim::folder() const {
  std::error_code gone;
  if (fs::equivalent(claimed_, destination_.link, gone)) return claimed_;
  const fs::path moved = fs::canonical(destination_.link, gone);
  return gone ? claimed_ : moved;
}

std::vector<fs::path> Claim::own_files(bool with_run_file) const {
  std::vector<fs::path> files = process_files(folder());
  if (with_run_file) std::ranges::copy(run_files(folder()), std::back_inserter(files));
  std::erase_if(files,
                [&](const fs::path& file) { return !file.filename().string().starts_with(destination_.prefix); });
  return files;
}

void Claim::take_requests() const {
  const fs::path path = folder() / kControlName;
  const ManifestLock lock(manifest_);
  const Descriptor file(path.c_str(), O_WRONLY | O_CREAT | O_EXCL);
  if (!file) return;
  constexpr std::uint64_t kNoRequest = 0;
  // Without the file, the run goes on and cannot be paused.
  if (fchmod(file.get(), 0644) != 0 || write(file.get(), &kNoRequest, sizeof kNoRequest) != sizeof kNoRequest)
    unlink(path.c_str());
}

void Claim::add_warning(const std::string& text) const {
  const ManifestLock lock(manifest_);
  const std::string line = warning_line(text);
  if (write(manifest_.get(), line.data(), line.size()) < 0) throw unwritable(claimed_, errno);
}

fs::path run_file_of(const fs::path& process_file) {
  for (const fs::path& file : run_files(fs::absolute(process_file).parent_path())) {
    if (prefix_of(file) == prefix_of(process_file)) return file;
  }
  return {};
}

void remove_snapshot(const fs::path& folder) {
  if (is_foreign(folder.c_str()) || !fs::is_directory(folder)) return;
  for (const fs::path& file : stored_files(folder)) fs::remove(file);
  fs::remove(folder / kManifestName);
  rmdir(folder.c_str());
}

std::vector<fs::path> run_files(const fs::path& folder) try {
  return files_in(folder, kRunFileExtension);
} catch (const fs::filesystem_error&) {
  return {};
}

fs::path dropped_file_of(const fs::path& file) {
  return file.parent_path() / prefix_of(file).append(kDroppedExtension);
}

bool is_being_written(const fs::path& folder) {
  std::vector<fs::path> files = files_in(folder);
  files.push_back(folder / kManifestName);
  return std::ranges::any_of(files, [](const fs::path& file) { return is_in_use(Descriptor(file.c_str(), O_RDONLY)); });
}

std::vector<std::string> other_hosts(const fs::path& folder) {
  std::set<std::string> hosts;
  for (const std::string& run : manifest_lines(folder, "run ")) hosts.insert(run.substr(0, run.find('_')));
  hosts.erase(own_host());
  return {hosts.begin(), hosts.end()};
}

std::string warning_line(std::string text) {
  std::ranges::replace(text, '\n', ' ');
  return std::string(kWarningLine) + text + '\n';
}

std::vector<std::string> manifest_warnings(const fs::path& path) { return manifest_lines(path, kWarningLine); }

std::vector<fs::path> process_files(const fs::path& path) {
  const std::string name = shell_word(path.string());
  try {
    if (!fs::exists(path)) throw Error(name + " does not exist. Give the folder that `kernlap run` wrote.");
    if (!fs::is_directory(path)) return {path};
    std::vector<fs::path> files = files_in(path);
    if (files.empty() && !fs::exists(path / kManifestName)) {
      throw Error(name + " is not a kernlap trace. Give the folder that `kernlap run` wrote.");
    }
    return files;
  } catch (const fs::filesystem_error& error) {
    throw Error("cannot read " + name + ": " + error.code().message() + ". Check its permissions.");
  }
}

}  // namespace kernlap::trace
