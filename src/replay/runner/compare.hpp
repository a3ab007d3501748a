// Whether two states of one memory are the same, as far as its elements' type can tell.
#pragma once

#include "replay/job/job.hpp"

namespace kernlap::replay {

struct ElementType {
  enum class Kind : std::uint8_t {
    signed_integer,
    unsigned_integer,
    floating,
    bytes,  ///< A structure, an unknown type, or a char pointer, which kernels often cast.
  };
  Kind kind = Kind::bytes;
  std::size_t size = 1;
  bool has_padding = false;  ///< Every fourth element, as in a float3.
};

/// Of one memory, and so of one size.
struct States {
  std::string_view before;
  std::string_view captured;
  std::string_view replayed;
};

/// `tolerance` is negative for the type's default. The mismatch's argument is left open, and its index counts from
/// the memory's beginning, in elements of `type`, which this changes if it finds that bytes are floats.
Comparison compare(const States& states, ElementType& type, double tolerance);

}  // namespace kernlap::replay
