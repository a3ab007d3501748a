// With plain_loader.cpp, a driver that is its own loader. It exports an extension function too, as vendors' drivers do.

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] int clSetPerfHintQCOM(void* /*context*/, unsigned /*hint*/) { return 0; }
