#include "record/capture/programs.hpp"

#include <map>
#include <tuple>

#include "base/query.hpp"
#include "record/capture/handle_map.hpp"

namespace kernlap::capture {
namespace {

struct ProgramFacts {
  trace::Id id = 0;
  std::uint64_t source_hash = 0;
  trace::Id last_build = 0;
};

struct KernelEntry {
  KernelFacts facts;
  cl_program program = nullptr;  ///< A kernel counts as a reference to its program, as it does in the driver.
};

struct Programs {
  HandleMap<ProgramFacts> programs;
  HandleMap<KernelEntry> kernels;
  std::atomic<trace::Id> last_program{0};
  std::atomic<trace::Id> last_build{0};

  std::mutex name_mutex;
  trace::Id last_kernel = 0;
  trace::Id last_kernel_object = 0;
  std::map<std::tuple<trace::Id, trace::Id, std::string>, trace::Id> kernel_ids;  ///< By program, build and name.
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
  for (auto entry = ids.lower_bound({program, 0, {}}); entry != end; entry = ids.erase(entry))
    emit_last_definition(definition_of(*entry));
}

}  // namespace

void note_program(cl_program program, std::uint64_t source_hash) {
  state().programs.set(program, {++state().last_program, source_hash});
}

std::uint64_t source_hash_of(cl_program program) { return state().programs.get(program).source_hash; }

void record_build(const Passage& call, cl_program program, const char* options, bool has_callback) {
  const trace::Id id = ++state().last_build;
  if (call.status == CL_SUCCESS) {
    // A program with kernels cannot be built again. But those that the callback has just made carry the last build's
    // id.
    const ProgramFacts before = state().programs.get(program);
    forget_kernels(before.id, before.last_build);
    state().programs.update(program, [&](ProgramFacts& facts) { facts.last_build = id; });
  }
  emit(call.begin, trace::Build{.id = id,
                                .function = call.function_id(),
                                .duration = call.duration(),
                                .status = call.status,
                                .flags = has_callback ? trace::Build::kWithCallback : 0,
                                .source_hash = source_hash_of(program),
                                .options = options != nullptr ? options : ""});
}

void note_retained(cl_program program) { state().programs.retain(program); }

void keep_for_good(cl_program program) { state().programs.retain(program, SIZE_MAX / 2); }

void note_released(cl_program program) {
  if (const auto gone = state().programs.release(program)) forget_kernels(gone->id, gone->last_build + 1);
}

KernelFacts known_kernel(cl_kernel kernel) { return state().kernels.get(kernel).facts; }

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
  if (const std::optional<KernelEntry> gone = state().kernels.release(kernel)) note_released(gone->program);
}

void define_kernels(Definitions& definitions) {
  const std::lock_guard lock(state().name_mutex);
  for (const auto& entry : state().kernel_ids) definitions.push_back(encoded(0, definition_of(entry)));
}

}  // namespace kernlap::capture
