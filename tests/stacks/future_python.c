// Preloaded, it makes a program pass for a Python whose structures nobody knows yet.

// NOLINTNEXTLINE(readability-identifier-naming)
__attribute__((visibility("default"))) const char* Py_GetVersion(void) { return "3.99.1 (main)"; }
