#include "record/capture/recorder.hpp"

#include <pthread.h>
#include <sys/utsname.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <deque>
#include <optional>

#include "base/descriptor.hpp"
#include "base/unobtrusive.hpp"
#include "record/capture/entry_points.hpp"
#include "record/capture/lift/lifting.hpp"
#include "record/capture/settings.hpp"
#include "record/capture/stacks.hpp"
#include "trace/environment.hpp"
#include "trace/launcher.hpp"

namespace kernlap::capture {
namespace {

struct Settings {
  trace::Destination destination;
  std::string warnings;
  std::uint64_t rank_plus_1 = 0;
  trace::SizeLimit limit;
  trace::Segmenting segmenting;
  pthread_key_t thread_end{};
};

struct Recording {
  std::mutex mutex;
  std::optional<trace::File> file;
  std::deque<ThreadWriter> writers;
  std::vector<ThreadWriter*> idle;  ///< Those of threads that have ended.
  trace::Id threads = 0;
};

constinit std::atomic<const Settings*> settings{nullptr};
constinit std::atomic<trace::File*> open_file{nullptr};

std::string beginning_of(const char* path) {
  std::string text(trace::kHeadSize, '\0');
  const ssize_t size = read(Descriptor(path, O_RDONLY).get(), text.data(), text.size());
  text.resize(size > 0 ? static_cast<std::size_t>(size) : 0);
  return text;
}

void create_file(Recording& recording) {
  Nanoseconds start = kernlap_preload_start != nullptr ? kernlap_preload_start() : 0;
  if (start == 0)
    start = host_now();  // Another library's constructor has called OpenCL before the preloaded one has run.
  describe_process(start, [&](trace::Process process) {
    process.rank_plus_1 = settings.load()->rank_plus_1;
    open_file = &recording.file.emplace(settings.load()->destination, start, process, settings.load()->limit,
                                        settings.load()->segmenting);
  });
}

void on_thread_end(void* /*unused*/) {
  ThreadWriter* writer = std::exchange(this_thread.writer, nullptr);
  if (writer == nullptr) return;
  guarded([&] {
    auto& recording = process_local<Recording>();
    const std::lock_guard lock(recording.mutex);
    recording.idle.push_back(writer);
  });
}

/// The child shares its parent's mapped chunks, and must never write to them.
void on_fork_child() {
  ++fork_generation;
  this_thread.writer = nullptr;
  this_thread.random = 0;
  this_thread.stack = {};
  open_file = nullptr;
}

std::string text_setting(const char* variable, const char* otherwise = "") {
  const char* value = setting(variable);
  return value != nullptr ? value : otherwise;
}

/// A launcher inside the run, as in `kernlap run -- mpiexec`, goes before one around it.
std::uint64_t find_rank_plus_1() {
  if (const auto own = trace::membership_since(secure_getenv, text_setting(trace::kLaunchersVariable)))
    return own->rank + 1;
  return text_setting(trace::kRankVariable).empty() ? 0 : number_setting(trace::kRankVariable) + 1;
}

std::string first_warnings() {
  std::string warnings = text_setting(trace::kWarningsVariable);
  if (secure_getenv(trace::kFolderVariable) != nullptr) return warnings;
  return "A process cleared its environment. Its OpenCL calls were recorded, but its annotations, and any programs "
         "that it started afterwards, may have gone unseen.\n" +
         warnings;
}

const Settings* read_settings() {
  pthread_atfork(nullptr, nullptr, on_fork_child);
  if (setting(trace::kFolderVariable) == nullptr) return nullptr;
  auto* result =
      new Settings{.destination = {.folder = text_setting(trace::kFolderVariable),
                                   .prefix = text_setting(trace::kPrefixVariable, "process"),
                                   .link = text_setting(trace::kLinkVariable),
                                   .missed_list = std::atoi(text_setting(trace::kMissedListVariable, "-1").c_str())},
                   .warnings = start_stacks() + first_warnings(),
                   .rank_plus_1 = find_rank_plus_1()};
  pthread_key_create(&result->thread_end, on_thread_end);
  const char* counter = setting(trace::kSizeCounterVariable);
  if (const std::uint64_t most = number_setting(trace::kMaxSizeVariable); most != 0 && counter != nullptr)
    result->limit = trace::SizeLimit::shared_through(counter, most);
  result->segmenting = {static_cast<std::uint32_t>(number_setting(trace::kSegmentChunksVariable)),
                        static_cast<Nanoseconds>(number_setting(trace::kSegmentPeriodVariable))};
  start_control(result->destination);
  if constexpr (lift::kIsBuilt) lift::start_lifting();
  return result;
}

/// Runs after the program's exit handlers. It frees nothing, so later calls are still recorded.
[[gnu::destructor]] void on_process_exit() {
  // From inside a hook, exit() came from a signal handler or a callback, and this thread may hold the file's lock.
  trace::File* file = open_file;
  if (file == nullptr || this_thread.hook_depth > 0) return;
  // The last record shows when the process ended, and how long any last pause lasted.
  emit(host_now(), trace::Window{window_since, window_until});
  file->mark_exited();
}

}  // namespace

void start_recorder() { [[maybe_unused]] static const Settings* const once = settings = read_settings(); }

void describe_process(Nanoseconds start, const std::function<void(const trace::Process&)>& take) {
  utsname system{};
  uname(&system);
  const std::string boot = beginning_of("/proc/sys/kernel/random/boot_id");
  const std::string command_line = beginning_of("/proc/self/cmdline");
  take({.pid = static_cast<trace::Unsigned>(getpid()),
        .parent_pid = static_cast<trace::Unsigned>(getppid()),
        .unix_time = read_clock(CLOCK_REALTIME) - (host_now() - start),
        .host = system.nodename,
        .boot = trace::Text(boot).substr(0, boot.find('\n')),
        .name = program_invocation_short_name,
        .command_line = command_line});
}

const trace::Destination& trace_destination() { return settings.load()->destination; }

const trace::SizeLimit& trace_size_limit() { return settings.load()->limit; }

void count_held_bytes(std::int64_t change) {
  if (trace::File* file = open_file) file->add_held_bytes(change);
}

ThreadWriter* acquire_writer() noexcept {
  if (settings == nullptr) return nullptr;
  const Unobtrusive unobtrusive;
  guarded([] {
    auto& recording = process_local<Recording>();
    const std::lock_guard lock(recording.mutex);
    if (!recording.file) create_file(recording);
    if (recording.idle.empty()) recording.idle.push_back(&recording.writers.emplace_back(*open_file));
    ThreadWriter* writer = this_thread.writer = recording.idle.back();
    recording.idle.pop_back();
    pthread_setspecific(settings.load()->thread_end, writer);
    writer->adopt_thread(++recording.threads);
    if (recording.threads > 1) return;
    const Nanoseconds now = host_now();
    if (is_sampling()) writer->write(now, trace::Sampling{sample_one_in});
    writer->write(now, trace::Window{window_since, window_until});
    for (trace::Id id = 1; id < kFunctionNames.size(); ++id)
      writer->write(now, trace::Function{id, kFunctionNames[id]});
    for (std::string_view rest = settings.load()->warnings; !rest.empty();) {
      const std::string_view line = rest.substr(0, rest.find('\n'));
      writer->write(now, trace::Warning{line});
      rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    }
  });
  return this_thread.writer;
}

}  // namespace kernlap::capture

int kernlap_capture_demand = 0;

bool kernlap_capture_mute(bool muted) noexcept { return std::exchange(kernlap::capture::this_thread.muted, muted); }
