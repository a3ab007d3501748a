// How to get from a frame to its caller's, by the tables that compilers write for exceptions (.eh_frame).
//
// libunwind does this too, but it keeps a pipe open in the program, and takes the dynamic linker's lock.
#pragma once

#include "record/unwind/memory.hpp"

namespace kernlap::unwind {

/// Compilers describe frames in terms of these alone.
struct Registers {
  Address pc = 0;
  Address sp = 0;
  Address fp = 0;
  Address link = 0;  ///< On Arm, the return address of a function that has not saved it.
};

struct FrameRule {
  enum class Base : std::uint8_t { unknown, undefined, unchanged, caller_sp, sp, fp };
  struct Place {
    std::int32_t offset = 0;
    Base base = Base::unknown;
  };

  Place caller_sp;  ///< Its value, or with `sp_is_saved`, where that is.
  Place return_address;
  Place caller_fp;
  bool sp_is_saved = false;
  bool is_signal_frame = false;  ///< Its caller was interrupted, and so is not at a call.

  bool is_outermost() const { return return_address.base == Base::undefined; }

  /// Changes a frame's registers to its caller's. False if the rule is unknown, or the memory cannot be read.
  bool step(Registers& registers, const Memory& memory) const {
    if (caller_sp.base == Base::unknown) return false;
    Address sp = (caller_sp.base == Base::fp ? registers.fp : registers.sp) + caller_sp.offset;
    if (sp_is_saved && !memory.read(sp, sp)) return false;
    const auto restore = [&](const Place& place, Address& value) {
      if (place.base < Base::caller_sp) return place.base == Base::unchanged;
      const Address base = place.base == Base::caller_sp ? sp : place.base == Base::sp ? registers.sp : registers.fp;
      return memory.read(base + place.offset, value);
    };
    Registers caller{registers.link, sp, registers.fp};
    if (!restore(return_address, caller.pc)) return false;
    if (!restore(caller_fp, caller.fp)) caller.fp = 0;
#ifdef __aarch64__
    caller.pc &= (Address{1} << 48) - 1;  // Above that is a signature, with pointer authentication.
#endif
    registers = caller;
    return true;
  }
};

/// A module's .eh_frame_hdr, at `header`, and its .eh_frame. Nothing outside `region` is read.
struct UnwindTables {
  Region region;
  Address header = 0;

  /// Its places are unknown if the tables do not cover `pc`, or say something that a FrameRule cannot.
  FrameRule rule_at(Address pc) const;
  /// The address of .eh_frame, which needs only the header's first 12 bytes.
  Address entries() const;
};

}  // namespace kernlap::unwind
