#pragma once

#include <array>
#include <cstdint>
#include <mutex>
#include <optional>
#include <unordered_map>

namespace kernlap::capture {

/// What we know about each of a driver's handles. Thread-safe; callbacks run under a lock, and must not call a driver.
template <class Value>
class HandleMap {
 public:
  /// Gives the handle one reference. Replaces any earlier value: drivers reuse addresses.
  void set(const void* handle, Value value) {
    Shard& shard = shard_of(handle);
    const std::lock_guard lock(shard.mutex);
    shard.entries.insert_or_assign(handle, Entry{std::move(value)});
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
    with_entry(handle, [&](auto& /*entries*/, auto found) { change(found->second.value); });
  }

  void retain(const void* handle, std::size_t times = 1) {
    with_entry(handle, [&](auto& /*entries*/, auto found) { found->second.references += times; });
  }

  /// With the last reference, forgets the handle and gives its value. Call it before the driver's release, which may
  /// hand the address to another thread.
  std::optional<Value> release(const void* handle) {
    std::optional<Value> last;
    with_entry(handle, [&](auto& entries, auto found) {
      if (--found->second.references > 0) return;
      last = std::move(found->second.value);
      entries.erase(found);
    });
    return last;
  }

  template <class Visit>
  void for_each(Visit visit) {
    for (Shard& shard : shards_) {
      const std::lock_guard lock(shard.mutex);
      for (const auto& [handle, entry] : shard.entries) visit(entry.value);
    }
  }

 private:
  struct Entry {
    Value value;
    std::size_t references = 1;
  };

  struct alignas(64) Shard {
    std::mutex mutex;
    std::unordered_map<const void*, Entry> entries;
  };

  template <class Use>
  void with_entry(const void* handle, Use use) {
    Shard& shard = shard_of(handle);
    const std::lock_guard lock(shard.mutex);
    if (const auto found = shard.entries.find(handle); found != shard.entries.end()) use(shard.entries, found);
  }

  Shard& shard_of(const void* handle) {
    return shards_[reinterpret_cast<std::uintptr_t>(handle) * 0x9e37'79b9'7f4a'7c15 >> 60];
  }

  std::array<Shard, 16> shards_;
};

}  // namespace kernlap::capture
