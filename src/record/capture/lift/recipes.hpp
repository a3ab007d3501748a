// How each of the program's programs was made. Every note is of a call that succeeded.
#pragma once

#include <span>

#include "record/capture/entry_points.hpp"
#include "trace/captured/launch.hpp"

namespace kernlap::capture::lift {

void note_source(cl_program program, std::span<const char*> texts, const std::size_t* sizes);
void note_il(cl_program program, std::string_view code);
void note_binaries(cl_program program, std::span<const cl_device_id> devices, const std::size_t* sizes,
                   const unsigned char** binaries);
void note_built_in(cl_program program);

/// A build or a compilation. This reads the headers, which may be gone by the time of a launch.
void note_build(const Dispatch& next, cl_program program, const char* options, std::span<const cl_program> headers = {},
                const char** header_names = nullptr);
void note_link(cl_program program, const char* options, std::span<const cl_program> inputs);

/// The program asked for its binaries. Another that it makes from those has this one's source.
void note_exported(const Dispatch& next, cl_program program, std::span<unsigned char* const> binaries);

/// Throws Skip.
captured::Program recipe_of(cl_program program, cl_device_id device);

}  // namespace kernlap::capture::lift
