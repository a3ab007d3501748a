#include "record/capture/memory.hpp"

#include <map>

#include "base/query.hpp"
#include "record/capture/handle_map.hpp"

namespace kernlap::capture {
namespace {

struct Held {
  trace::Id id = 0;
  std::int64_t bytes = 0;  ///< None for a view.
};

struct Allocations {
  HandleMap<Held> ids;
  std::atomic<trace::Id> last_id{0};

  std::mutex svm_mutex;
  std::map<const char*, const char*> svm_ends;  ///< By beginning.
};

Allocations& allocations() { return process_local<Allocations>(); }

void record(const Passage& call, const void* handle, trace::Allocation allocation) {
  allocation.id = ++allocations().last_id;
  allocation.duration = call.duration();
  const Held held{allocation.id, allocation.parent == 0 ? static_cast<std::int64_t>(allocation.bytes) : 0};
  allocations().ids.set(handle, held);
  emit(call.begin, allocation);
  count_held_bytes(held.bytes);
}

trace::Storage storage_made_by(Function function) {
  switch (function) {
    case Function::clCreateBuffer:
    case Function::clCreateBufferWithPropertiesINTEL:
    case Function::clCreateBufferWithProperties: return trace::Storage::buffer;
    case Function::clCreateSubBuffer: return trace::Storage::sub_buffer;
    case Function::clCreateImage:
    case Function::clCreateImage2D:
    case Function::clCreateImage3D:
    case Function::clCreateImageWithProperties: return trace::Storage::image;
    case Function::clCreatePipe: return trace::Storage::pipe;
    case Function::clSVMAlloc:
    case Function::clSVMAllocARM:
    case Function::clSVMAllocWithPropertiesKHR: return trace::Storage::svm;
    case Function::clDeviceMemAllocINTEL:
    case Function::clHostMemAllocINTEL:
    case Function::clSharedMemAllocINTEL: return trace::Storage::usm;
    case Function::clImportMemoryARM: return trace::Storage::imported;
    default: return trace::Storage::other;
  }
}

}  // namespace

void record_memory_object(const Passage& call, cl_mem memory) {
  const auto info = call.next.clGetMemObjectInfo;
  const trace::Storage storage = storage_made_by(call.function);
  const auto flags = query<cl_mem_flags>(info, memory, CL_MEM_FLAGS);
  const void* parent = nullptr;
  if (storage == trace::Storage::sub_buffer || storage == trace::Storage::image) {
    parent = query<cl_mem>(info, memory, CL_MEM_ASSOCIATED_MEMOBJECT);
  }
  // A buffer may be a view of an SVM block.
  if (parent == nullptr && (flags & CL_MEM_USE_HOST_PTR) != 0)
    parent = svm_block_at(query<char*>(info, memory, CL_MEM_HOST_PTR)).data();
  record(call, memory,
         {.storage = storage,
          .bytes = query<std::size_t>(info, memory, CL_MEM_SIZE),
          .flags = flags,
          .parent = allocation_id(parent)});
}

void record_svm_block(const Passage& call, const void* block, std::size_t bytes, cl_svm_mem_flags flags) {
  record(call, block, {.storage = storage_made_by(call.function), .bytes = bytes, .flags = flags});
  const std::lock_guard lock(allocations().svm_mutex);
  allocations().svm_ends[static_cast<const char*>(block)] = static_cast<const char*>(block) + bytes;
}

void note_retained(cl_mem memory) { allocations().ids.retain(memory); }

void note_allocation_released(const void* handle) {
  const std::optional<Held> gone = allocations().ids.release(handle);
  if (!gone) return;
  emit(host_now(), trace::Release{gone->id});
  count_held_bytes(-gone->bytes);
  const std::lock_guard lock(allocations().svm_mutex);
  allocations().svm_ends.erase(static_cast<const char*>(handle));
}

std::string_view svm_block_at(const void* address) {
  const std::lock_guard lock(allocations().svm_mutex);
  const auto after = allocations().svm_ends.upper_bound(static_cast<const char*>(address));
  if (after == allocations().svm_ends.begin() || address >= std::prev(after)->second) return {};
  return {std::prev(after)->first, std::prev(after)->second};
}

std::string_view svm_extent() {
  const std::lock_guard lock(allocations().svm_mutex);
  const auto& ends = allocations().svm_ends;
  return ends.empty() ? std::string_view() : std::string_view(ends.begin()->first, ends.rbegin()->second);
}

trace::Id allocation_id(const void* handle) { return allocations().ids.get(handle).id; }

}  // namespace kernlap::capture
