// What a command buffer, or one of Qualcomm's recordings, launches each time that it is enqueued.
#pragma once

#include <span>

#include "record/capture/call.hpp"

namespace kernlap::capture {

/// It counts as a reference to each of its queues and kernels, as it does in the driver.
void note_sequence(const void* sequence, std::span<const cl_command_queue> queues, const void* original = nullptr);
void retain_sequence(const void* sequence);
/// True for the last reference.
bool release_sequence(const void* sequence);
/// Null if it has several.
cl_command_queue only_queue_of(const void* sequence);

void add_member(const Dispatch& next, const void* sequence, cl_kernel kernel, cl_uint dimensions, Sizes global,
                Sizes local);
/// For when the program has changed its launches.
void forget_sizes(const void* sequence);
void record_members(const Passage& call, const void* sequence, trace::Id command);

}  // namespace kernlap::capture
