#include "capture/programs.hpp"

#include <map>

#include "base/query.hpp"
#include "capture/handle_map.hpp"

namespace kernlap::capture {
namespace {

struct ProgramFacts {
  std::uint64_t source_hash = 0;
  trace::Id last_build = 0;
};

// Entries stay until the driver reuses the address: a program lives on after its release while it has kernels.
struct Programs {
  HandleMap<ProgramFacts> programs;
  HandleMap<KernelFacts> kernels;
  std::atomic<trace::Id> last_build{0};

  std::mutex name_mutex;
  trace::Id last_kernel_object = 0;
  std::map<std::pair<trace::Id, std::string>, trace::Id> kernels_by_build_and_name;
};

Programs& state() { return process_local<Programs>(); }

}  // namespace

void note_program(cl_program program, std::uint64_t source_hash) { state().programs.set(program, {source_hash}); }

std::uint64_t source_hash_of(cl_program program) { return state().programs.get(program).source_hash; }

void record_build(const Passage& call, cl_program program, const char* options, bool has_callback) {
  const trace::Id id = ++state().last_build;
  if (call.status == CL_SUCCESS) state().programs.update(program, [&](ProgramFacts& facts) { facts.last_build = id; });
  emit(call.begin, trace::Build{.id = id,
                                .function = call.function_id(),
                                .duration = call.duration(),
                                .status = call.status,
                                .flags = has_callback ? trace::Build::kWithCallback : 0,
                                .source_hash = source_hash_of(program),
                                .options = options != nullptr ? options : ""});
}

KernelFacts known_kernel(cl_kernel kernel) { return state().kernels.get(kernel); }

KernelFacts describe_kernel(const Dispatch& next, cl_kernel kernel) {
  Programs& programs = state();
  const trace::Id build =
      programs.programs.get(query<cl_program>(next.clGetKernelInfo, kernel, CL_KERNEL_PROGRAM)).last_build;
  const std::string name = query_text(next.clGetKernelInfo, kernel, CL_KERNEL_FUNCTION_NAME);
  const std::lock_guard lock(programs.name_mutex);
  auto& ids = programs.kernels_by_build_and_name;
  const auto [entry, is_new] = ids.emplace(std::pair(build, name), ids.size() + 1);
  if (is_new) emit(host_now(), trace::Kernel{entry->second, build, name});
  const KernelFacts facts{entry->second, ++programs.last_kernel_object};
  programs.kernels.set(kernel, facts);
  return facts;
}

void define_kernels(Definitions& definitions) {
  const std::lock_guard lock(state().name_mutex);
  for (const auto& [key, id] : state().kernels_by_build_and_name)
    definitions.push_back(encoded(0, trace::Kernel{id, key.first, key.second}));
}

}  // namespace kernlap::capture
