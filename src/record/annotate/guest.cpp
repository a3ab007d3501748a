#include "record/annotate/guest.hpp"

#include <pthread.h>

#include <atomic>
#include <string>

#include "record/annotate/ranges.hpp"
#include "record/capture/library_interface.hpp"
#include "record/capture/process_local.hpp"
#include "record/capture/settings.hpp"
#include "trace/environment.hpp"

namespace kernlap::annotate {
namespace {

struct Warned {
  std::atomic<unsigned> problems{0};
};

const char* text_of(Problem problem) {
  switch (problem) {
    case Problem::extra_end:
      return "A range was ended that was not open: it was ended twice, never begun, or pushed on one thread and popped "
             "on another. That end was ignored. Device times hold, but an earlier extra pop may have ended a range too "
             "soon, so that its later commands count outside it.";
    case Problem::never_ended:
      return "A range was never ended on the thread that began it, so its host time is unknown. Device times hold, but "
             "all that its thread did afterwards counts as inside it.";
    case Problem::too_deep:
      return "A thread had 256 ranges open at once, so further ones were left out, and their commands count in the "
             "innermost that was kept. Check that every range is ended.";
    case Problem::counter:
      return "Many ranges have names that differ only in a number. To bound memory, the later ones share a name with # "
             "in its place. Their times hold.";
    case Problem::too_many:
      return "Ranges have too many different names to keep, so the later ones are all called (too many names). Their "
             "times hold.";
    case Problem::no_ompt:
      return "The program has GCC's OpenMP runtime, libgomp, which has no OMPT, so its parallel regions went unseen. "
             "kernlap does not swap runtimes. To see them, link with LLVM's libomp, or put that in LD_PRELOAD.";
    case Problem::ompt_disabled: return "OMP_TOOL turned OpenMP's tools off, so any parallel regions went unseen.";
    case Problem::own_ompt_tool:
      return "The program has an OMPT tool of its own, which was left alone, so any parallel regions went unseen.";
    case Problem::own_nvtx_tool:
      return "The program has an NVTX tool of its own, which was left alone, so its NVTX ranges went unseen.";
  }
  return "";
}

bool start_once() {
  // This library has its own copy of the counter.
  pthread_atfork(nullptr, nullptr, [] { ++capture::fork_generation; });
  kernlap_capture_start(nullptr);
  start_ranges();
  return capture::setting(trace::kFolderVariable) != nullptr;  // Even while it is paused.
}

}  // namespace

bool is_wanted(std::string_view kind) noexcept {
  const char* wanted = capture::setting(trace::kAnnotationsVariable);
  return wanted != nullptr && std::string_view(wanted).find(kind) != std::string_view::npos;
}

bool start_if_wanted(std::string_view kind) noexcept {
  if (!is_wanted(kind)) return false;
  static const bool is_started = start_once();
  return is_started;
}

void warn(Problem problem, std::string_view example) {
  const unsigned bit = 1U << static_cast<unsigned>(problem);
  std::atomic<unsigned>& warned = capture::process_local<Warned>().problems;
  if ((warned.load(std::memory_order_relaxed) & bit) != 0 || (warned.fetch_or(bit) & bit) != 0) return;
  std::string text = text_of(problem);
  if (!example.empty()) text.append(" The first was '").append(example.substr(0, 200)).append("'.");
  kernlap_capture_warn(text.data(), text.size());
}

}  // namespace kernlap::annotate
