// Each thread's open ranges, from every kind of annotation. Thread-safe; nothing here throws.
#pragma once

#include <cstdint>
#include <string_view>

namespace kernlap::annotate {

/// What an end is matched with its beginning by.
struct RangeKey {
  const void* domain = nullptr;
  std::uint64_t id = 0;  ///< 0 for a range that is pushed and popped, which only its own thread can end.
  bool operator==(const RangeKey&) const = default;
};

/// A runtime's ranges may be open at exit through no fault of the program's, as those of idle workers are.
enum class Owner : std::uint8_t { program, runtime };

/// Makes the recorder ask for the innermost range. Call it once.
void start_ranges();

void begin_range(RangeKey key, std::string_view name, Owner owner = Owner::program, std::uint64_t tag = 0) noexcept;
/// Puts the thread in a scope that another thread is in, until end_range. It leaves no span.
void borrow_scope(RangeKey key, std::uint64_t label) noexcept;
/// Ends the innermost range with this key.
void end_range(RangeKey key) noexcept;
/// Renames the thread's innermost range, if it is of this domain, and `tag` is 0 or the one that it began with.
void rename_range(const void* domain, std::uint64_t tag, std::string_view name) noexcept;
/// The name of the thread's innermost range, which lives for good; empty if there is none.
std::string_view innermost_name() noexcept;

}  // namespace kernlap::annotate
