// libkernlap_opencv.so, which is preloaded. It stands in for the three functions that OpenCV's tracing macros call, so
// OpenCV's own tracer stays off, and writes no files.
#include <cstring>

#include "record/annotate/opencv.hpp"

// NOLINTBEGIN(readability-identifier-naming,misc-use-internal-linkage): the names are OpenCV's.
#pragma GCC visibility push(default)
namespace cv::utils::trace::details {

struct TraceArg {
  void* extra;
  const char* name;
};

struct Region {
  struct LocationStaticStorage {
    void* extra;
    const char* name;
  };

  explicit Region(const LocationStaticStorage& location);
  void destroy();

  void* implementation = nullptr;  ///< The macros pass on arguments only if it is set.
  int flags = 0;                   ///< The destructor, which is inline, calls destroy() only if they are set.
};

Region::Region(const LocationStaticStorage& location) {
  static const bool is_wanted = kernlap_annotate_wants_opencv();
  if (!is_wanted) return;
  implementation = this;
  flags = 1;
  kernlap_annotate_opencv_enter(location.name);
}

void Region::destroy() {
  if (implementation == this) kernlap_annotate_opencv_leave();
  implementation = nullptr;
  flags = 0;
}

void traceArg(const TraceArg& argument, const char* value) {
  if (value != nullptr && std::strcmp(argument.name, "name") == 0)
    kernlap_annotate_opencv_layer(value, std::strlen(value));
}

}  // namespace cv::utils::trace::details
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming,misc-use-internal-linkage)
