#include "ort/memory.hpp"

#include <CL/cl.h>
#include <sys/mman.h>

#include <cstring>
#include <list>
#include <map>

#include "base/status.hpp"
#include "engine/session/session.hpp"

namespace kernlap::ort {
namespace {

class Memory {
 public:
  void* allocate(std::size_t device, std::size_t bytes) {
    std::unique_lock lock(mutex_);
    const auto spare = std::ranges::find_if(spares_, [&](void* start) {
      return blocks_.at(start).place.device == device && blocks_.at(start).bytes == bytes;
    });
    if (spare != spares_.end()) {
      void* start = *spare;
      spares_.erase(spare);
      spare_bytes_ -= bytes;
      return start;
    }
    lock.unlock();
    const Buffer buffer = session::shared_device(std::to_string(device)).allocate(bytes);
    void* start = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) throw Error("there are no addresses left for a tensor");
    lock.lock();
    blocks_[start] = {{device, buffer}, bytes};
    return start;
  }

  /// Every run asks for the same sizes again, and drivers are slow to allocate.
  void free(void* start) {
    constexpr std::size_t kMostSpares = 256;
    constexpr std::size_t kMostSpareBytes = 256 << 20;
    const std::lock_guard lock(mutex_);
    spare_bytes_ += blocks_.at(start).bytes;
    blocks_.at(start).borrowed = {};
    spares_.push_front(start);
    for (; spares_.size() > kMostSpares || spare_bytes_ > kMostSpareBytes; spares_.pop_back()) {
      const std::size_t bytes = blocks_.extract(spares_.back()).mapped().bytes;
      munmap(spares_.back(), bytes);
      spare_bytes_ -= bytes;
    }
  }

  Place to_read(const void* address) {
    const std::lock_guard lock(mutex_);
    const auto [block, offset] = find(address);
    if (block == nullptr) return {};
    return {block->place.device, block->borrowed ? block->borrowed : block->place.buffer, offset};
  }

  /// A block that has borrowed holds one tensor, so whatever is written replaces it all.
  Place to_write(const void* address) {
    const std::lock_guard lock(mutex_);
    const auto [block, offset] = find(address);
    if (block == nullptr) return {};
    block->borrowed = {};
    return {block->place.device, block->place.buffer, offset};
  }

  bool borrow(const Place& source, const void* address, std::size_t bytes) {
    const std::lock_guard lock(mutex_);
    const auto [block, offset] = find(address);
    const bool suits = block != nullptr && block->place.device == source.device && block->bytes == bytes;
    if (suits) block->borrowed = source.buffer;
    return suits;
  }

  cl_command_queue queue(std::size_t device) {
    const std::lock_guard lock(mutex_);
    if (!queues_.contains(device)) queues_.emplace(device, session::shared_device(std::to_string(device)));
    return queues_.at(device).get();
  }

 private:
  struct Block {
    Place place;
    std::size_t bytes = 0;
    Buffer borrowed = {};  ///< A run's output, which stands in for its own buffer.
  };

  std::pair<Block*, std::size_t> find(const void* address) {
    const auto after = blocks_.upper_bound(address);
    if (after == blocks_.begin()) return {};
    auto& [start, block] = *std::prev(after);
    const std::size_t offset = reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(start);
    return {offset < block.bytes ? &block : nullptr, offset};
  }

  std::mutex mutex_;
  std::map<const void*, Block> blocks_;
  std::list<void*> spares_;  ///< The latest first.
  std::size_t spare_bytes_ = 0;
  std::map<std::size_t, Queue> queues_;
};

Memory& memory() {
  session::refuse_if_forked();
  static Memory& only = *new Memory();  // Never destroyed, because the driver may go first at exit.
  return only;
}

void read_place(const Place& from, void* target, std::size_t bytes) {
  check_status(clEnqueueReadBuffer(memory().queue(from.device), from.buffer.get(), CL_TRUE, from.offset, bytes, target,
                                   0, nullptr, nullptr),
               "read a tensor");
}

void write_place(const void* source, const Place& to, std::size_t bytes) {
  cl_command_queue queue = memory().queue(to.device);
  check_status(clEnqueueWriteBuffer(queue, to.buffer.get(), CL_FALSE, to.offset, bytes, source, 0, nullptr, nullptr),
               "write a tensor");
  check_status(clFinish(queue), "write a tensor");  // A blocking write may still be under way for other queues.
}

void copy_place(const Place& from, void* target, std::size_t bytes) {
  const Place to = memory().to_write(target);
  if (!to.buffer) return read_place(from, target, bytes);
  if (to.device != from.device) {
    std::vector<std::byte> staged(bytes);
    read_place(from, staged.data(), bytes);
    return write_place(staged.data(), to, bytes);
  }
  cl_command_queue queue = memory().queue(to.device);
  check_status(clEnqueueCopyBuffer(queue, from.buffer.get(), to.buffer.get(), from.offset, to.offset, bytes, 0, nullptr,
                                   nullptr),
               "copy a tensor");
  check_status(clFinish(queue), "copy a tensor");
}

struct Allocator : OrtAllocator {
  explicit Allocator(const OrtMemoryInfo* its_info) : OrtAllocator{}, info(its_info) {
    version = kApiVersion;
    Alloc = Reserve = [](OrtAllocator* self, std::size_t bytes) noexcept -> void* {
      void* start = nullptr;
      // ONNX Runtime reports a null as being out of memory.
      const Ort::Status ignored(status_of([&] {
        const int device = Ort::ConstMemoryInfo(static_cast<Allocator*>(self)->info).GetDeviceId();
        start = memory().allocate(device, std::max<std::size_t>(bytes, 1));
      }));
      return start;
    };
    Free = [](OrtAllocator*, void* start) noexcept {
      const Ort::Status ignored(status_of([&] { memory().free(start); }));
    };
    Info = [](const OrtAllocator* self) noexcept { return static_cast<const Allocator*>(self)->info; };
  }

  const OrtMemoryInfo* info;
};

bool is_ours(const OrtMemoryDevice* device) { return Ort::GetEpApi().MemoryDevice_GetVendorId(device) == kVendorId; }

bool is_host(const OrtMemoryDevice* device) {
  return Ort::GetEpApi().MemoryDevice_GetDeviceType(device) == OrtMemoryInfoDeviceType_CPU;
}

}  // namespace

Place place_of(const void* address) { return memory().to_read(address); }

void give_output(const Place& output, bool may_change, void* target, std::size_t bytes) {
  if (bytes > 0 && (may_change || !memory().borrow(output, target, bytes))) copy_place(output, target, bytes);
}

void copy_bytes(const void* source, void* target, std::size_t bytes) {
  if (bytes == 0 || source == target) return;
  if (const Place from = place_of(source); from.buffer) return copy_place(from, target, bytes);
  const Place to = memory().to_write(target);
  to.buffer ? write_place(source, to, bytes) : void(std::memcpy(target, source, bytes));
}

OrtAllocator* make_allocator(const OrtMemoryInfo* info) { return new Allocator(info); }

void release_allocator(OrtAllocator* allocator) { delete static_cast<Allocator*>(allocator); }

OrtDataTransferImpl* data_transfer() {
  static OrtDataTransferImpl transfer{
      .ort_version_supported = kApiVersion,
      .Release = [](OrtDataTransferImpl*) noexcept {},
      .CanCopy =
          [](const OrtDataTransferImpl*, const OrtMemoryDevice* from, const OrtMemoryDevice* to) noexcept {
            return is_ours(from) ? is_ours(to) || is_host(to) : is_host(from) && is_ours(to);
          },
      .CopyTensors =
          [](OrtDataTransferImpl*, const OrtValue** sources, OrtValue** targets, OrtSyncStream**,
             std::size_t count) noexcept {
            return status_of([&] {
              for (std::size_t i = 0; i < count; ++i) {
                const Ort::ConstValue source(sources[i]);
                copy_bytes(source.GetTensorRawData(), Ort::UnownedValue(targets[i]).GetTensorMutableRawData(),
                           source.GetTensorSizeInBytes());
              }
            });
          }};
  return &transfer;
}

}  // namespace kernlap::ort
