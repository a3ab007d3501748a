// OpenCV traces nearly every function that it has. Of those, only the ones that the program called and the ones that
// name a layer become scopes. Both ways to hear of them, ITT and libkernlap_opencv.so, end here.
#pragma once

#include <cstddef>

#pragma GCC visibility push(default)
extern "C" {

/// Whether `kernlap run` asked for libkernlap_opencv.so's names.
bool kernlap_annotate_wants_opencv() noexcept;

/// `function` is as __PRETTY_FUNCTION__ gives it, or a plain name.
void kernlap_annotate_opencv_enter(const char* function) noexcept;
/// The function that the thread is in works on the layer with this name.
void kernlap_annotate_opencv_layer(const char* name, std::size_t size) noexcept;
void kernlap_annotate_opencv_leave() noexcept;
}
#pragma GCC visibility pop
