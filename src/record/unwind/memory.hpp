#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

namespace kernlap::unwind {

using Address = std::uintptr_t;

/// Some addresses of a process, and bytes of ours that hold what they do: a copy, or the very same bytes.
struct Region {
  Address begin = 0;
  Address end = 0;
  Address local = 0;  ///< Where `begin` is for us.

  static Region own(Address first, Address last) { return {first, last, first}; }
  static Region copy_of(Address first, std::span<const std::byte> bytes) {
    return {first, first + bytes.size(), reinterpret_cast<Address>(bytes.data())};
  }

  bool holds(Address address, std::size_t size) const {
    return address >= begin && address <= end && size <= end - address;
  }
  const std::byte* at(Address address) const { return reinterpret_cast<const std::byte*>(local + (address - begin)); }
};

/// Reads a process's memory, and fails where a plain read would crash.
struct Memory {
  Region direct;  ///< Known to be readable.
  pid_t pid = 0;  ///< The system reads the rest from this process, unless it is 0.

  /// A smashed stack may lead into a sanitizer's red zones.
  template <class Value>
  [[gnu::no_sanitize("address", "thread")]] bool read(Address address, Value& value) const {
    if (!direct.holds(address, sizeof value)) [[unlikely]]
      return read_through_system(address, &value, sizeof value);
    __builtin_memcpy(&value, direct.at(address), sizeof value);
    return true;
  }

  /// The bytes where they are, or else in `buffer`, which must have room. Null if they cannot be read.
  const std::byte* view(Address address, std::size_t size, std::byte* buffer) const {
    if (direct.holds(address, size)) return direct.at(address);
    return read_through_system(address, buffer, size) ? buffer : nullptr;
  }

  /// The same, as text, which is empty if it cannot be read.
  std::string_view text(Address address, std::size_t size, std::string& buffer) const {
    if (!direct.holds(address, size)) buffer.resize(size);
    const std::byte* bytes = view(address, size, reinterpret_cast<std::byte*>(buffer.data()));
    return bytes != nullptr ? std::string_view(reinterpret_cast<const char*>(bytes), size) : std::string_view();
  }

 private:
  bool read_through_system(Address address, void* out, std::size_t size) const;
};

}  // namespace kernlap::unwind
