#include "cli/launch/capture_environment.hpp"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <array>
#include <vector>

#include "base/text.hpp"
#include "cli/launch/elf.hpp"
#include "kernlap/error.hpp"
#include "trace/environment.hpp"
#include "trace/launcher.hpp"

namespace kernlap::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPreload = "libkernlap_preload.so";
constexpr std::string_view kUnversionedPreload = "libkernlap_preload_unversioned.so";
constexpr std::string_view kLayer = "libkernlap_layer.so";
constexpr std::array<std::string_view, 6> kLibraries{"libkernlap_capture.so", kLayer,           kPreload,
                                                     kUnversionedPreload,     kAnnotateLibrary, kOpencvLibrary};

/// The entries of a list in our environment, less any that an outer `kernlap run` put there.
std::vector<std::string> users_entries(const char* variable, std::string_view separators) {
  const char* value = secure_getenv(variable);
  std::vector<std::string> entries;
  for (std::string_view rest = value != nullptr ? value : ""; !rest.empty();) {
    const std::string_view entry = rest.substr(0, rest.find_first_of(separators));
    rest.remove_prefix(std::min(entry.size() + 1, rest.size()));
    if (!entry.empty() && std::ranges::count(kLibraries, fs::path(entry).filename().string()) == 0)
      entries.emplace_back(entry);
  }
  return entries;
}

/// `entry`, then the variable's present value.
std::string prepended(const std::string& entry, const char* variable) {
  const char* value = secure_getenv(variable);
  return value != nullptr && *value != '\0' ? entry + ':' + value : entry;
}

}  // namespace

fs::path own_executable() { return fs::read_symlink("/proc/self/exe"); }

std::string loader_path() {
  void* loader = dlopen("libOpenCL.so.1", RTLD_LAZY);
  const link_map* loaded = nullptr;
  return loader != nullptr && dlinfo(loader, RTLD_DI_LINKMAP, static_cast<void*>(&loaded)) == 0 ? loaded->l_name : "";
}

fs::path library_folder() {
  fs::path folder = own_executable().parent_path().parent_path() / KERNLAP_HELPER_FOLDER;
  for (const std::string_view name : kLibraries) {
    if (fs::exists(folder / name)) continue;
    throw Error("cannot find kernlap's own libraries; tried " + shell_word((folder / name).string()) +
                ". Keep bin/ and lib/ together, or rebuild.");
  }
  if (folder.string().find_first_of(":;") != std::string::npos) {
    throw Error("the dynamic linker cannot load libraries from " + shell_word(folder.string()) +
                ", whose name has a ':' or ';'. Move kernlap.");
  }
  return folder;
}

Environment capture_environment(const trace::Destination& destination, const fs::path& program) {
  const fs::path libraries = library_folder();
  Environment environment{{trace::kFolderVariable, destination.folder},
                          {trace::kPrefixVariable, destination.prefix},
                          {trace::kLinkVariable, destination.link},
                          {trace::kMissedListVariable, std::to_string(destination.missed_list)},
                          {trace::kLaunchersVariable, trace::launcher_fingerprint(secure_getenv)}};
  // An outer `kernlap run` may have set these for itself.
  for (const char* variable :
       {trace::kSampleVariable, trace::kSinceVariable, trace::kDurationVariable, trace::kPausedVariable,
        trace::kMaxSizeVariable, trace::kStacksVariable, trace::kCaptureVariable, trace::kSegmentChunksVariable,
        trace::kSegmentPeriodVariable, trace::kNoSubmitVariable}) {
    if (secure_getenv(variable) != nullptr) environment[variable] = "";
  }

  // Last is outermost, so we see the program's calls and not other layers'. It also keeps what children inherit the
  // same under ocl-icd, which passes on only the first layer.
  std::vector<std::string> layers = users_entries("OPENCL_LAYERS", ":");
  layers.push_back((libraries / kLayer).string());
  environment["OPENCL_LAYERS"] = joined(layers, ":");

  std::vector<std::string> preloads = users_entries("LD_PRELOAD", ": ");
  const bool unversioned = has_unversioned_opencl(program) || has_unversioned_opencl(loader_path());
  const std::string_view preload = unversioned ? kUnversionedPreload : kPreload;
  preloads.insert(preloads.begin(), (libraries / preload).string());
  if (preloads.front().find(' ') != std::string::npos) {
    // LD_PRELOAD splits at spaces, and LD_LIBRARY_PATH does not.
    preloads.front() = preload;
    environment["LD_LIBRARY_PATH"] = prepended(libraries.string(), "LD_LIBRARY_PATH");
  }
  environment["LD_PRELOAD"] = joined(preloads, ":");
  // AddressSanitizer refuses to start behind a preloaded library. Ours defines nothing that it intercepts.
  environment["ASAN_OPTIONS"] = prepended("verify_asan_link_order=0", "ASAN_OPTIONS");
  return environment;
}

}  // namespace kernlap::cli
