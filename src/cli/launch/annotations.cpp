#include "cli/launch/annotations.hpp"

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "trace/environment.hpp"

namespace kernlap::cli {
namespace {

std::string_view inherited(const char* variable) {
  const char* value = secure_getenv(variable);
  return value != nullptr ? value : "";
}

bool asks_for_opencv_tracer() {
  const std::set<std::string_view> off{"", "0", "false", "False", "FALSE", "off", "OFF"};
  return !off.contains(inherited("OPENCV_TRACE"));
}

void add_preload(Environment& environment, const std::filesystem::path& library) {
  // With a space in it, the folder is in LD_LIBRARY_PATH already.
  const bool has_space = library.string().find(' ') != std::string::npos;
  environment["LD_PRELOAD"] += ':' + (has_space ? library.filename() : library).string();
}

}  // namespace

std::vector<std::string> add_annotations(Environment& environment, const std::vector<std::string>& listed) {
  std::set<std::string> kinds(listed.begin(), listed.end());
  if (kinds.erase("none") == 0) kinds.insert({"nvtx", "itt"});
  const std::filesystem::path libraries = library_folder();
  std::vector<std::string> warnings;
  const auto give_up = [&](const char* kind, const char* variable, const char* lost) {
    if (kinds.erase(kind) == 0) return;
    warnings.push_back(std::string(variable) + " was already set, and was left alone, so " + lost +
                       " went unseen. Unset it to record them.");
  };
  const auto offer_collector = [&](const char* kind, const char* variable, const char* lost) {
    const std::filesystem::path present = inherited(variable);
    if (!present.empty() && present.filename() != kAnnotateLibrary) give_up(kind, variable, lost);
    if (kinds.contains(kind)) environment[variable] = (libraries / kAnnotateLibrary).string();
  };

  if (!trace::allows_ompt(secure_getenv("OMP_TOOL"))) give_up("openmp", "OMP_TOOL", "any OpenMP regions");
  if (asks_for_opencv_tracer()) give_up("opencv", "OPENCV_TRACE", "OpenCV's layer names");
  offer_collector("nvtx", "NVTX_INJECTION64_PATH", "any NVTX ranges");
  offer_collector("itt", "INTEL_LIBITTNOTIFY64", "any ITT tasks");
  offer_collector("openmp", "OMP_TOOL_LIBRARIES", "any OpenMP regions");
  if (kinds.contains("opencv")) add_preload(environment, libraries / kOpencvLibrary);
  if (kinds.contains("openmp")) add_preload(environment, libraries / kAnnotateLibrary);
  if (kinds.contains("itt") && !asks_for_opencv_tracer()) {
    // An OpenCV that has ITT would otherwise skip the calls that name layers.
    for (const char* limit :
         {"OPENCV_TRACE_DEPTH_OPENCV", "OPENCV_TRACE_MAX_CHILDREN", "OPENCV_TRACE_MAX_CHILDREN_OPENCV"}) {
      if (inherited(limit).empty()) environment[limit] = "0";
    }
  }
  // An outer run's collector stays in the environment, and this list turns it off.
  environment[trace::kAnnotationsVariable] = joined({kinds.begin(), kinds.end()}, ",");
  environment[trace::kWarningsVariable] = joined(warnings, "\n");
  return warnings;
}

}  // namespace kernlap::cli
