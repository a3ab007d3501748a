#pragma once

#include <vector>

#include "record/unwind/frame_rule.hpp"
#include "trace/records.hpp"

namespace kernlap::unwind {

/// Of each kind, native and Python. A deeper stack loses its outer frames.
inline constexpr std::size_t kMostFrames = 400;

/// All that a walk needs to know of an address. It is kept, because finding a rule takes as long as a whole walk.
struct CodePlace {
  trace::Id module = 0;  ///< 0 if it is in no module's code.
  Address address = 0;   ///< As in the module's file.
  FrameRule rule;
};

struct NativeStack {
  struct Frame {
    trace::Id module;
    Address address;
    Address caller_sp;  ///< The frame's variables lie below this.
  };
  std::vector<Frame> frames;  ///< The innermost first.
  bool is_whole = false;
  bool was_interrupted = false;  ///< It runs through a signal handler.

  /// `find(pc)` gives a CodePlace.
  template <class Find>
  void walk(Registers registers, const Memory& memory, Find find) {
    frames.clear();
    is_whole = was_interrupted = false;
    // A return address may lie on the next line, or in the next function, so a caller is looked up just before it.
    for (Address pc = registers.pc; frames.size() < kMostFrames && registers.pc > 1;) {
      const CodePlace& place = find(pc);
      if (place.module == 0) return;
      const Address sp = registers.sp;
      is_whole = place.rule.is_outermost();
      const bool has_caller = !is_whole && place.rule.step(registers, memory);
      frames.push_back({place.module, place.address, registers.sp});
      if (!has_caller || (registers.sp < sp && !place.rule.is_signal_frame)) return;
      was_interrupted |= place.rule.is_signal_frame;
      pc = registers.pc - (place.rule.is_signal_frame ? 0 : 1);
    }
  }
};

}  // namespace kernlap::unwind
