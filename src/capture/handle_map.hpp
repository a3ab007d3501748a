#pragma once

#include <array>
#include <cstdint>
#include <mutex>
#include <unordered_map>

namespace kernlap::capture {

/// What we know about each of a driver's handles. Thread-safe; callbacks run under a lock, and must not call a driver.
template <class Value>
class HandleMap {
 public:
  /// Replaces any earlier value: drivers reuse addresses.
  void set(const void* handle, Value value) {
    Shard& shard = shard_of(handle);
    const std::lock_guard lock(shard.mutex);
    shard.values.insert_or_assign(handle, std::move(value));
  }

  /// A copy of the value, or a default one.
  Value get(const void* handle) {
    Value copy{};
    update(handle, [&](Value& value) { copy = value; });
    return copy;
  }

  /// Calls `change` if the handle is known.
  template <class Change>
  void update(const void* handle, Change change) {
    erase_if(handle, [&](Value& value) {
      change(value);
      return false;
    });
  }

  /// Forgets the handle if `decide`, which may change the value, returns true.
  template <class Decide>
  void erase_if(const void* handle, Decide decide) {
    Shard& shard = shard_of(handle);
    const std::lock_guard lock(shard.mutex);
    const auto found = shard.values.find(handle);
    if (found != shard.values.end() && decide(found->second)) shard.values.erase(found);
  }

  template <class Visit>
  void for_each(Visit visit) {
    for (Shard& shard : shards_) {
      const std::lock_guard lock(shard.mutex);
      for (const auto& [handle, value] : shard.values) visit(value);
    }
  }

 private:
  struct alignas(64) Shard {
    std::mutex mutex;
    std::unordered_map<const void*, Value> values;
  };

  Shard& shard_of(const void* handle) {
    return shards_[reinterpret_cast<std::uintptr_t>(handle) * 0x9e37'79b9'7f4a'7c15 >> 60];
  }

  std::array<Shard, 16> shards_;
};

}  // namespace kernlap::capture
