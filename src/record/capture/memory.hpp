// Follows the program's memory objects and blocks of SVM or USM from allocation to its last release.
#pragma once

#include "record/capture/call.hpp"

namespace kernlap::capture {

void record_memory_object(const Passage& call, cl_mem memory);
void record_svm_block(const Passage& call, const void* block, std::size_t bytes, cl_svm_mem_flags flags);

/// Call it before the driver's release, which may hand the address to another thread.
void note_allocation_released(const void* handle);
void note_retained(cl_mem memory);
inline void note_released(cl_mem memory) { note_allocation_released(memory); }

/// The SVM block that holds `address`; empty if none does.
std::string_view svm_block_at(const void* address);
/// From the lowest SVM block to the end of the highest.
std::string_view svm_extent();

/// 0 for a handle that we do not know.
trace::Id allocation_id(const void* handle);

}  // namespace kernlap::capture
