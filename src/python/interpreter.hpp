// What both modules need of Python: text, errors, and letting go of the GIL.
#pragma once

#include <cxxabi.h>
#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <unistd.h>

#include "kernlap/error.hpp"

namespace kernlap::python {

namespace nb = nanobind;

/// Names come from other programs, and may be any bytes.
inline nb::str text_of(std::string_view bytes) {
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "backslashreplace"));
}

inline std::string string_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

/// While it lives, the thread does not hold the GIL.
class WithoutGil {
 public:
  WithoutGil() = default;
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil() { take(); }

  /// Runs Python's signal handlers. True if one raised, which leaves the exception set.
  bool is_interrupted() {
    take();
    const bool has_raised = PyErr_Occurred() != nullptr || PyErr_CheckSignals() != 0;
    state_ = PyEval_SaveThread();
    return has_raised;
  }

 private:
  /// At exit, Python before 3.14 ends a daemon thread that asks for the GIL, by unwinding its stack. That would abort.
  void take() noexcept {
    try {
      PyEval_RestoreThread(state_);
    } catch (const abi::__forced_unwind&) {
      for (;;) pause();
    }
  }

  PyThreadState* state_ = PyEval_SaveThread();
};

/// Makes our failures, and the standard library's, raise kernlap.Error.
inline void translate_errors() {
  nb::register_exception_translator([](const std::exception_ptr& thrown, void*) {
    const auto raise = [](std::string_view message) {
      PyErr_SetObject(nb::module_::import_("kernlap").attr("Error").ptr(), text_of(message).ptr());
    };
    try {
      std::rethrow_exception(thrown);
    } catch (const std::bad_alloc&) {
      raise("there is not enough memory");
    } catch (const nb::builtin_exception&) {
      throw;
    } catch (const std::runtime_error& error) {
      raise(error.what());
    }
  });
  nb::set_leak_warnings(false);  // Daemon threads and notebooks keep objects until the end.
}

}  // namespace kernlap::python
