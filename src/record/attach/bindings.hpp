// Finds the functions that the program would have called without us, and puts the recorder's hooks in front of them.
// The dynamic linker still chooses and loads the loader, exactly as it would have.
#pragma once

#include "record/capture/entry_points.hpp"

namespace kernlap::attach {

using SymbolLookup = void* (*)(void* handle, const char* name);

/// The C library's dlsym.
SymbolLookup real_dlsym();

/// The definition of `name` that follows ours in the global scope; null if there is none.
void* find_next(const char* name);

/// What `name` would mean to the code at `caller` without us; null if nothing.
void* find_for_caller(const void* caller, const char* name);

/// The table for code at `caller` that is linked with OpenCL. An entry is null if its loader lacks the function.
const cl_icd_dispatch& table_for_caller(const void* caller);

/// The table for the loader that holds `function`.
const cl_icd_dispatch& table_for_loader(const void* function);

/// A function that gives a driver's others by their names.
using Directory = void* (*)(const char* name);
const cl_icd_dispatch& table_for_directory(Directory directory);

/// A hook for an extension function of the driver that `hooks` are for, or else the function itself.
void* hook_for_extension(const cl_icd_dispatch& hooks, const char* name, void* function);

bool is_loader(const char* path);

/// Whether `function` is in a library that offers OpenCL under any name, as libmali.so does.
bool is_in_implementation(void* function);

}  // namespace kernlap::attach
