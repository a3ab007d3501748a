#include "record/capture/programs.hpp"

#include <cstring>
#include <map>
#include <set>
#include <tuple>

#include "base/kernel_needs.hpp"
#include "record/capture/handle_map.hpp"
#include "record/capture/memory.hpp"

namespace kernlap::capture {

struct KernelEntry {
  KernelFacts facts;
  cl_program program = nullptr;  ///< A kernel counts as a reference to its program, as it does in the driver.
  // These two change without a lock, through atomic_ref.
  std::uint64_t arguments = 0;
  std::array<std::uint64_t, 32> first_hashes{};
  std::vector<std::uint64_t> further_hashes = {};

  void set_hash(std::uint64_t& slot, std::uint64_t hash) {
    constexpr auto kRelaxed = std::memory_order_relaxed;
    const std::uint64_t change = hash - std::atomic_ref(slot).load(kRelaxed);
    std::atomic_ref(slot).store(hash, kRelaxed);
    std::atomic_ref(arguments).store(std::atomic_ref(arguments).load(kRelaxed) + change, kRelaxed);
  }
};

namespace {

struct ProgramFacts {
  trace::Id id = 0;
  std::uint64_t source_hash = 0;
  trace::Id last_build = 0;
  std::uint64_t compiled_hash = 0;
};

constinit std::atomic<std::uint64_t> kernel_changes{0};

struct Programs {
  HandleMap<ProgramFacts> programs;
  HandleMap<KernelEntry> kernels;
  std::atomic<trace::Id> last_program{0};
  std::atomic<trace::Id> last_build{0};

  std::mutex name_mutex;
  trace::Id last_kernel = 0;
  trace::Id last_kernel_object = 0;
  std::map<std::tuple<trace::Id, trace::Id, std::string>, trace::Id> kernel_ids;  ///< By program, build and name.
  std::set<std::pair<trace::Id, trace::Id>> with_needs;                           ///< Kernels and devices.
};

trace::Kernel definition_of(const auto& entry) {
  const auto& [program, build, name] = entry.first;
  return {entry.second, build, name};
}

Programs& state() { return process_local<Programs>(); }

void forget_kernels(trace::Id program, trace::Id before_build) {
  const std::lock_guard lock(state().name_mutex);
  auto& ids = state().kernel_ids;
  const auto end = ids.lower_bound({program, before_build, {}});
  for (auto entry = ids.lower_bound({program, 0, {}}); entry != end; entry = ids.erase(entry)) {
    emit_last_definition(definition_of(*entry));
    emit_retirement(definition_of(*entry));
    auto& known = state().with_needs;
    known.erase(known.lower_bound({entry->second, 0}), known.lower_bound({entry->second + 1, 0}));
  }
}

/// That of the first device on which it did not build.
std::string log_of_failure(const Dispatch& next, cl_program program) {
  if (state().programs.get(program).id == 0) return {};  // It may be no program at all.
  std::vector<cl_device_id> devices(query<cl_uint>(next.clGetProgramInfo, program, CL_PROGRAM_NUM_DEVICES));
  next.clGetProgramInfo(program, CL_PROGRAM_DEVICES, devices.size() * sizeof(cl_device_id), devices.data(), nullptr);
  for (cl_device_id device : devices) {
    const auto ask = [&](cl_program same, cl_uint name, std::size_t size, void* value, std::size_t* size_out) {
      return next.clGetProgramBuildInfo(same, device, name, size, value, size_out);
    };
    if (query<cl_build_status>(ask, program, CL_PROGRAM_BUILD_STATUS) == CL_BUILD_ERROR)
      return query_text(ask, program, CL_PROGRAM_BUILD_LOG);
  }
  return {};
}

/// Handles differ from run to run, so a buffer counts as nothing. Local memory counts by its size.
std::uint64_t hash_of_argument(cl_uint index, std::size_t size, const void* value) {
  std::uint64_t word = value == nullptr ? size : 0;
  if (value != nullptr && size > sizeof word) {
    word = trace::stable_hash({static_cast<const char*>(value), size});
  } else if (value != nullptr) {
    std::memcpy(&word, value, size);
    constexpr std::uint64_t kLowestHandle = 1 << 16;
    if (size == sizeof(cl_mem) && word >= kLowestHandle && allocation_id(reinterpret_cast<void*>(word)) != 0) return 0;
  }
  word = (word ^ word >> 31 ^ std::uint64_t{index + 1} << 48) * 0x9e37'79b9'7f4a'7c15;
  return (word ^ word >> 32) * 0xbf58'476d'1ce4'e5b9;
}

}  // namespace

void note_argument(ThreadState& thread, cl_kernel kernel, cl_uint index, std::size_t size, const void* value) {
  const std::uint64_t hash = hash_of_argument(index, size, value);
  const std::uint64_t version = kernel_changes + fork_generation;
  RecentKernel& recent = thread.recent_kernel;
  constexpr std::size_t kFirst = std::tuple_size_v<decltype(KernelEntry::first_hashes)>;
  if (recent.handle == kernel && recent.version == version && index < kFirst)
    return recent.entry->set_hash(recent.entry->first_hashes[index], hash);
  state().kernels.update(kernel, [&](KernelEntry& entry) {
    recent = {kernel, version, &entry};
    if (index >= kFirst + entry.further_hashes.size()) entry.further_hashes.resize(index - kFirst + 1);
    entry.set_hash(index < kFirst ? entry.first_hashes[index] : entry.further_hashes[index - kFirst], hash);
  });
}

void note_program(cl_program program, std::uint64_t source_hash) {
  state().programs.set(program, {++state().last_program, source_hash, 0, source_hash});
}

std::uint64_t compiled_hash_of(cl_program program) { return state().programs.get(program).compiled_hash; }

void record_build(const Passage& call, cl_program program, const char* options, bool has_callback) {
  if (options == nullptr) options = "";
  const trace::Id id = ++state().last_build;
  if (call.status == CL_SUCCESS) {
    // A program with kernels cannot be built again. But those that the callback has just made carry the last build's
    // id.
    const ProgramFacts before = state().programs.get(program);
    forget_kernels(before.id, before.last_build);
    if (before.last_build != 0) emit_retirement(trace::Build{before.last_build});
    state().programs.update(program, [&](ProgramFacts& facts) {
      facts.last_build = id;
      facts.compiled_hash = trace::stable_hash(options, facts.source_hash);
    });
  }
  const std::string log = call.status != CL_SUCCESS ? log_of_failure(call.next, program) : "";
  emit(call.begin, trace::Build{.id = id,
                                .function = call.function_id(),
                                .duration = call.duration(),
                                .status = call.status,
                                .flags = has_callback ? trace::Build::kWithCallback : 0,
                                .source_hash = state().programs.get(program).source_hash,
                                .options = options,
                                .log = log});
  if (call.status != CL_SUCCESS) emit_retirement(trace::Build{id});
}

void note_retained(cl_program program) { state().programs.retain(program); }

void keep_for_good(cl_program program) { state().programs.retain(program, SIZE_MAX / 2); }

void note_released(cl_program program) {
  const std::optional<ProgramFacts> gone = state().programs.release(program);
  if (!gone) return;
  forget_kernels(gone->id, gone->last_build + 1);
  if (gone->last_build != 0) emit_retirement(trace::Build{gone->last_build});
}

KernelFacts known_kernel(cl_kernel kernel) {
  KernelFacts facts;
  state().kernels.update(kernel, [&](KernelEntry& entry) {
    facts = entry.facts;
    facts.arguments = std::atomic_ref(entry.arguments).load(std::memory_order_relaxed);
  });
  return facts;
}

void record_needs(const Dispatch& next, cl_kernel kernel, cl_command_queue queue, trace::Id device) {
  trace::Id id = 0;
  state().kernels.update(kernel, [&](KernelEntry& entry) {
    entry.facts.last_device = device;
    id = entry.facts.id;
  });
  {
    const std::lock_guard lock(state().name_mutex);
    if (!state().with_needs.emplace(id, device).second) return;
  }
  auto* handle = query<cl_device_id>(next.clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE);
  const KernelNeeds needs = query_needs(next.clGetKernelWorkGroupInfo, kernel, handle,
                                        query_text(next.clGetDeviceInfo, handle, CL_DEVICE_EXTENSIONS));
  emit(host_now(), trace::KernelNeeds{id, device, needs.local_bytes, needs.private_bytes, needs.largest_group,
                                      needs.group_multiple, needs.spill_bytes, needs.registers});
}

KernelFacts describe_kernel(const Dispatch& next, cl_kernel kernel) {
  Programs& programs = state();
  auto* program = query<cl_program>(next.clGetKernelInfo, kernel, CL_KERNEL_PROGRAM);
  const ProgramFacts origin = programs.programs.get(program);
  const std::string name = query_text(next.clGetKernelInfo, kernel, CL_KERNEL_FUNCTION_NAME);
  const std::lock_guard lock(programs.name_mutex);
  const auto [entry, is_new] = programs.kernel_ids.try_emplace({origin.id, origin.last_build, name});
  if (is_new) {
    entry->second = ++programs.last_kernel;
    emit(host_now(), definition_of(*entry));
  }
  const KernelFacts facts{entry->second, ++programs.last_kernel_object};
  if (origin.id == 0) program = nullptr;
  programs.kernels.set(kernel, {facts, program});
  programs.programs.retain(program);
  return facts;
}

void note_retained(cl_kernel kernel) { state().kernels.retain(kernel); }

void note_released(cl_kernel kernel) {
  const std::optional<KernelEntry> gone = state().kernels.release(kernel);
  if (!gone) return;
  ++kernel_changes;
  note_released(gone->program);
}

void define_kernels(Definitions& definitions) {
  const std::lock_guard lock(state().name_mutex);
  for (const auto& entry : state().kernel_ids) definitions.push_back(encoded(0, definition_of(entry)));
}

}  // namespace kernlap::capture
