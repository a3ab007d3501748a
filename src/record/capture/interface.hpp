// What libkernlap_capture.so offers to the layer and the preloaded library. Only C types cross it, because each side
// has its own libstdc++. Users do not call it, but the two sides may come from different releases, so it may only grow.
#pragma once

#include "record/capture/entry_points.hpp"

#pragma GCC visibility push(default)
extern "C" {

/// Returns a table of hooks that record each call and pass it on to `next`, which is copied. Never null: without
/// hooks to spare, it is `next` itself. `loader`, a path to note in the trace, must last.
const cl_icd_dispatch* kernlap_capture_attach_layer(const cl_icd_dispatch* next, const char* loader) noexcept;

/// The same for a way in that stands in front of a loader. Its hooks step aside if other hooks of ours turn out to
/// lie behind `next`, so that a call is recorded once.
const cl_icd_dispatch* kernlap_capture_attach_interposer(const cl_icd_dispatch* next, const char* loader) noexcept;

/// A hook for the extension function at `address`, which a program found in the library behind `hooks`. Otherwise
/// `address` itself.
[[gnu::weak]] void* kernlap_capture_wrap_extension(const cl_icd_dispatch* hooks, const char* name,
                                                   void* address) noexcept;

/// The loader is going away: kernlap makes no more calls of its own.
void kernlap_capture_detach() noexcept;
}
#pragma GCC visibility pop
