// Reads a CPython thread's frames from its memory, with no call into the interpreter and so without the GIL.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "record/unwind/memory.hpp"

namespace kernlap::unwind {

struct Interpreter {
  int minor_version = 0;
  Address code_type = 0;  ///< PyCode_Type, which tells a code object from anything else.

  /// 0 for a version whose structures are not known. `version` is from Py_GetVersion.
  static int known_minor_version(std::string_view version);
};

/// A thread that runs Python, as it lists itself for `kernlap run` to sample.
struct PythonThread {
  pid_t pid = 0;
  pid_t tid = 0;
  Interpreter interpreter;
  Address state = 0;
  /// The state's field with the thread's pthread_t, and that value. It changes if the state is freed and used again.
  Address owner_field = 0;
  Address owner = 0;
};

class PythonStack {
 public:
  struct Frame {
    std::uint64_t key;  ///< The same only for the same place in the same code.
    Address anchor;     ///< In the native frame of the interpreter's loop that runs this one.
    Address code;
    std::size_t offset;  ///< Of its instruction, in bytes.
  };
  struct Source {
    std::string function;
    std::string file;
    std::uint64_t line = 0;
  };

  std::vector<Frame> frames;  ///< The innermost first.
  bool is_whole = true;

  /// `state` is a PyThreadState, or 0 for no frames.
  void walk(const Interpreter& interpreter, Address state, const Memory& memory);
  /// Of a frame of the last walk. What cannot be read is empty.
  Source source_of(const Frame& frame) const;

 private:
  struct Layout;

  bool walk_frames(Address state);
  bool add_frame(Address code, const std::byte* frame, Address anchor);
  std::string_view bytes_of(Address object, std::string& buffer) const;
  std::string_view characters_of(Address object, std::string& buffer, std::size_t& width) const;
  std::string text_of(Address object) const;

  Interpreter interpreter_;
  const Layout* layout_ = nullptr;
  Memory memory_;
};

}  // namespace kernlap::unwind
