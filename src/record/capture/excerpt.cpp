#include "record/capture/excerpt.hpp"

#include <unistd.h>

#include <map>
#include <memory>
#include <unordered_set>

#include "base/unobtrusive.hpp"
#include "record/capture/recorder.hpp"
#include "trace/decoder.hpp"

namespace kernlap::capture {
namespace {

struct Excerpt {
  Excerpt(const trace::Destination& destination, const trace::Process& process) : file(destination, begin, process) {}

  const Nanoseconds begin = host_now();
  trace::File file;
  std::map<pid_t, ThreadWriter> writers;
  std::unordered_set<trace::Id> unfinished;
  bool is_open = true;  ///< Afterwards, it only takes the ends of its commands.
};

struct ExcerptSlot {
  std::mutex mutex;
  std::unique_ptr<Excerpt> excerpt;
};

/// These belong to the process's own trace.
bool is_about_the_trace(trace::Kind kind) {
  using enum trace::Kind;
  return kind == sampling || kind == capture || kind == module || kind == frame || kind == stack;
}

template <class... Records>
void copy_definition(const std::byte* record, std::size_t size, void* /*unused*/) noexcept {
  guarded([&] {
    trace::Decoder decoder({record, size});
    decoder.next();
    ((decoder.kind() == Records::kKind ? emit_to_excerpt(host_now(), decoder.read<Records>()) : void()), ...);
  });
}

void close_excerpt(Excerpt& excerpt) {
  if (std::exchange(excerpt.is_open, false)) --std::atomic_ref(kernlap_capture_demand);
}

}  // namespace

void write_excerpt(trace::Kind kind, Nanoseconds time, trace::Id id,
                   const std::function<void(trace::Writer&, trace::CallFolder&)>& write) {
  const Unobtrusive unobtrusive;
  auto& slot = process_local<ExcerptSlot>();
  const std::lock_guard lock(slot.mutex);
  Excerpt* excerpt = slot.excerpt.get();
  if (excerpt == nullptr || is_about_the_trace(kind)) return;
  if (kind == trace::Kind::completion ? excerpt->unfinished.erase(id) == 0 : !excerpt->is_open || time < excerpt->begin)
    return;
  if (kind == trace::Kind::command && id != 0) excerpt->unfinished.insert(id);
  const auto [entry, is_new] = excerpt->writers.try_emplace(gettid(), excerpt->file);
  if (is_new) entry->second.adopt_thread(excerpt->writers.size());
  write(entry->second, entry->second.questions);
}

}  // namespace kernlap::capture

bool kernlap_capture_begin_excerpt(const char* folder, const char* prefix) noexcept {
  using namespace kernlap;
  using namespace kernlap::capture;
  bool has_begun = false;
  guarded([&] {
    auto& slot = process_local<ExcerptSlot>();
    const std::lock_guard lock(slot.mutex);
    if (slot.excerpt) return;
    describe_process(host_now(), [&](const trace::Process& process) {
      slot.excerpt = std::make_unique<Excerpt>(trace::Destination{folder, prefix}, process);
    });
    has_excerpt = has_begun = true;
  });
  if (!has_begun) return false;
  const auto copy =
      copy_definition<trace::Function, trace::Device, trace::Queue, trace::Kernel, trace::Label, trace::LabelFact>;
  kernlap_capture_definitions(copy, nullptr);
  kernlap_capture_facts(copy, nullptr);
  ++std::atomic_ref(kernlap_capture_demand);
  return true;
}

std::size_t kernlap_capture_close_excerpt() noexcept {
  using namespace kernlap::capture;
  emit_to_excerpt(kernlap::host_now(), kernlap::trace::Window{0, kEndOfTime});  // Its last record shows when it ended.
  kernlap_capture_collect();
  std::size_t unfinished = 0;
  guarded([&] {
    auto& slot = process_local<ExcerptSlot>();
    const std::lock_guard lock(slot.mutex);
    if (!slot.excerpt) return;
    close_excerpt(*slot.excerpt);
    unfinished = slot.excerpt->unfinished.size();
  });
  return unfinished;
}

void kernlap_capture_end_excerpt() noexcept {
  using namespace kernlap::capture;
  guarded([] {
    auto& slot = process_local<ExcerptSlot>();
    const std::lock_guard lock(slot.mutex);
    has_excerpt = false;
    if (!slot.excerpt) return;
    close_excerpt(*slot.excerpt);
    slot.excerpt->file.mark_exited();
    slot.excerpt.reset();
  });
}
