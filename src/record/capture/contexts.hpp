// Counts the program's references to contexts. C++ wrappers retain and release one at every copy.
#pragma once

#include "record/capture/entry_points.hpp"
#include "record/capture/handle_map.hpp"
#include "record/capture/process_local.hpp"

namespace kernlap::capture {

struct Contexts : HandleMap<bool> {};

inline void note_created(cl_context context) { process_local<Contexts>().set(context, true); }

inline void note_retained(cl_context context) { process_local<Contexts>().retain(context); }

/// Call it before the driver's release. False if the program is known to have another reference.
inline bool note_released(cl_context context) {
  auto& contexts = process_local<Contexts>();
  return !contexts.get(context) || contexts.release(context).has_value();
}

}  // namespace kernlap::capture
