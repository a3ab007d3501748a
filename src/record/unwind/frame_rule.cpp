// The formats are those of the Linux Standard Base ("Exception Frames") and of DWARF 5, section 6.4.
#include "record/unwind/frame_rule.hpp"

#include <array>
#include <string>

namespace kernlap::unwind {
namespace {

using Base = FrameRule::Base;
using Place = FrameRule::Place;

// DWARF's numbers for the registers.
#ifdef __aarch64__
constexpr std::uint64_t kFpRegister = 29, kSpRegister = 31;
#else
constexpr std::uint64_t kFpRegister = 6, kSpRegister = 7;
#endif

/// Past its end it gives zeros, and has failed for good.
class Cursor {
 public:
  Cursor(const Region& region, Address position) : region_(region), position_(position) {}

  Address position() const { return position_; }
  bool has_failed() const { return has_failed_; }
  bool has_more() const { return !has_failed_ && position_ < region_.end; }

  template <class Value>
  Value take() {
    Value value{};
    has_failed_ |= !Memory{region_}.read(position_, value);
    position_ += sizeof value;
    return value;
  }

  std::uint64_t take_unsigned() { return take_varint(false); }
  std::int64_t take_signed() { return static_cast<std::int64_t>(take_varint(true)); }

  /// `encoding` is a DW_EH_PE value.
  Address take_pointer(std::uint8_t encoding) {
    constexpr std::uint8_t kFromHere = 0x10;
    const Address base = (encoding & 0x70) == kFromHere ? position_ : 0;
    switch (encoding & 0x0f) {
      case 0x01: return base + take_unsigned();
      case 0x02: return base + take<std::uint16_t>();
      case 0x03: return base + take<std::uint32_t>();
      case 0x09: return base + take_signed();
      case 0x0a: return base + take<std::int16_t>();
      case 0x0b: return base + take<std::int32_t>();
      default: return base + take<std::uint64_t>();
    }
  }

  /// A cursor for the next `size` bytes, which this one skips.
  Cursor take_block(std::uint64_t size) {
    has_failed_ |= !region_.holds(position_, size);
    Cursor block = *this;
    block.region_.end = position_ += has_failed_ ? 0 : size;
    return block;
  }

 private:
  std::uint64_t take_varint(bool is_signed) {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const auto byte = take<std::uint8_t>();
      value |= std::uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return is_signed && (byte & 0x40) != 0 ? value | ~std::uint64_t{0} << shift << 7 : value;
    }
    return value;
  }

  Region region_;
  Address position_;
  bool has_failed_ = false;
};

Cursor record_at(const Region& region, Address position) {
  Cursor cursor(region, position);
  return cursor.take_block(cursor.take<std::uint32_t>());
}

/// What the entries of many functions share: a CIE.
struct CommonEntry {
  explicit CommonEntry(Cursor record) : instructions(record) {
    record.take<std::uint32_t>();
    const auto version = record.take<std::uint8_t>();
    std::string augmentation;
    while (const char letter = record.take<char>()) augmentation += letter;
    code_unit = record.take_unsigned();
    data_unit = record.take_signed();
    return_register = version == 1 ? record.take<std::uint8_t>() : record.take_unsigned();
    has_extra_data = augmentation.starts_with('z');
    Cursor data = record.take_block(has_extra_data ? record.take_unsigned() : 0);
    for (const char letter : augmentation) {
      if (letter == 'R') encoding = data.take<std::uint8_t>();
      if (letter == 'L') data.take<std::uint8_t>();
      if (letter == 'P') data.take_pointer(data.take<std::uint8_t>());
      is_signal_frame |= letter == 'S';
    }
    instructions = record;
  }

  Cursor instructions;
  std::uint64_t code_unit = 1;
  std::uint64_t data_unit = 1;
  std::uint64_t return_register = 0;
  std::uint8_t encoding = 0;
  bool has_extra_data = false;
  bool is_signal_frame = false;
};

/// Runs a function's instructions up to an address.
class RuleMachine {
 public:
  RuleMachine(const CommonEntry& common, Address start, Address pc) : common_(common), location_(start), pc_(pc) {
    rule_.return_address.base = rule_.caller_fp.base = Base::unchanged;
    rule_.is_signal_frame = common.is_signal_frame;
  }

  FrameRule rule_after(const Cursor& instructions) && {
    if (!run(common_.instructions)) return {};
    initial_ = rule_;
    return run(instructions) ? rule_ : FrameRule();
  }

 private:
  // clang-format off
  enum Instruction : std::uint8_t {
    kNop, kSetLocation, kAdvance1, kAdvance2, kAdvance4, kOffsetExtended, kRestoreExtended, kUndefined, kSameValue,
    kRegister, kRememberState, kRestoreState, kDefineCfa, kDefineCfaRegister, kDefineCfaOffset, kDefineCfaExpression,
    kExpression, kOffsetSigned, kDefineCfaSigned, kDefineCfaOffsetSigned, kValueOffset, kValueOffsetSigned,
    kValueExpression, kNegateSignature = 0x2d, kArgumentsSize = 0x2e,
    kAdvance = 0x40, kOffset = 0x80, kRestore = 0xc0,  // These hold an operand in their low six bits.
  };
  // clang-format on

  static Base base_of(std::uint64_t number) {
    return number == kSpRegister ? Base::sp : number == kFpRegister ? Base::fp : Base::unknown;
  }
  static std::int32_t narrowed(std::uint64_t offset) { return static_cast<std::int32_t>(offset); }

  /// Signal frames and realigned stacks need one form of expression: a register plus an offset, perhaps dereferenced.
  static Place place_from(Cursor expression, bool* is_dereferenced = nullptr) {
    constexpr std::uint8_t kFirstBaseRegister = 0x70, kDereference = 0x06;
    const Base base = base_of(expression.take<std::uint8_t>() - kFirstBaseRegister);
    const Place place{narrowed(expression.take_signed()), base};
    if (is_dereferenced != nullptr) *is_dereferenced = expression.has_more();
    if (is_dereferenced != nullptr && *is_dereferenced && expression.take<std::uint8_t>() != kDereference) return {};
    return expression.has_more() ? Place() : place;
  }

  Place& place_of(FrameRule& rule, std::uint64_t number) {
    return number == common_.return_register ? rule.return_address : number == kFpRegister ? rule.caller_fp : ignored_;
  }
  Place saved_at(std::uint64_t units) const { return {narrowed(units * common_.data_unit), Base::caller_sp}; }
  void define_cfa(Base base, std::uint64_t offset) {
    rule_.caller_sp = {narrowed(offset), base};
    rule_.sp_is_saved = false;
  }

  bool run(Cursor code) {
    while (code.has_more() && location_ <= pc_) {
      const auto byte = code.take<std::uint8_t>();
      const std::uint8_t operand = byte & 0x3f;
      if (byte < kAdvance) {
        if (!run_long(byte, code)) return false;
      } else if (byte < kOffset) {
        location_ += operand * common_.code_unit;
      } else {
        place_of(rule_, operand) = byte < kRestore ? saved_at(code.take_unsigned()) : place_of(initial_, operand);
      }
    }
    return !code.has_failed();
  }

  bool run_long(std::uint8_t instruction, Cursor& code) {
    const auto block = [&] { return code.take_block(code.take_unsigned()); };
    switch (instruction) {
      case kNop:
      case kNegateSignature: return true;
      case kArgumentsSize: code.take_unsigned(); return true;
      case kSetLocation: location_ = code.take_pointer(common_.encoding); return true;
      case kAdvance1: location_ += code.take<std::uint8_t>() * common_.code_unit; return true;
      case kAdvance2: location_ += code.take<std::uint16_t>() * common_.code_unit; return true;
      case kAdvance4: location_ += code.take<std::uint32_t>() * common_.code_unit; return true;
      case kRememberState:
        if (depth_ == remembered_.size()) return false;
        remembered_[depth_++] = rule_;
        return true;
      case kRestoreState:
        if (depth_ == 0) return false;
        rule_ = remembered_[--depth_];
        return true;
      case kDefineCfaOffset: rule_.caller_sp.offset = narrowed(code.take_unsigned()); return true;
      case kDefineCfaOffsetSigned:
        rule_.caller_sp.offset = narrowed(code.take_signed() * common_.data_unit);
        return true;
      case kDefineCfaExpression: rule_.caller_sp = place_from(block(), &rule_.sp_is_saved); return true;
      default: break;
    }
    const std::uint64_t number = code.take_unsigned();
    Place& place = place_of(rule_, number);
    switch (instruction) {
      case kDefineCfa: define_cfa(base_of(number), code.take_unsigned()); return true;
      case kDefineCfaSigned: define_cfa(base_of(number), code.take_signed() * common_.data_unit); return true;
      case kDefineCfaRegister: define_cfa(base_of(number), rule_.caller_sp.offset); return true;
      case kOffsetExtended: place = saved_at(code.take_unsigned()); return true;
      case kOffsetSigned: place = saved_at(code.take_signed()); return true;
      case kRestoreExtended: place = place_of(initial_, number); return true;
      case kUndefined: place = {0, Base::undefined}; return true;
      case kSameValue: place = {0, Base::unchanged}; return true;
      case kExpression: place = place_from(block()); return true;
      case kValueExpression: block(); break;
      case kRegister:
      case kValueOffset:
      case kValueOffsetSigned: code.take_unsigned(); break;
      default: return false;
    }
    place = {};
    return true;
  }

  const CommonEntry& common_;
  Address location_;
  Address pc_;
  FrameRule rule_;
  FrameRule initial_;
  Place ignored_;
  std::array<FrameRule, 8> remembered_;
  std::size_t depth_ = 0;
};

/// The entry of the last function that begins at or before `pc`, or 0.
Address find_entry(const UnwindTables& tables, Address pc) {
  constexpr std::uint8_t kOffsetsFromHeader = 0x3b;  // The one form of table that linkers write.
  Cursor cursor(tables.region, tables.header);
  const auto [version, entries_encoding, count_encoding, table_encoding] = cursor.take<std::array<std::uint8_t, 4>>();
  if (version != 1 || table_encoding != kOffsetsFromHeader) return 0;
  cursor.take_pointer(entries_encoding);
  Address found = 0;
  for (std::uint64_t low = 0, high = cursor.take_pointer(count_encoding); low < high;) {
    const std::uint64_t middle = low + (high - low) / 2;
    const auto [start, entry] =
        Cursor(tables.region, cursor.position() + 8 * middle).take<std::array<std::int32_t, 2>>();
    if (tables.header + start <= pc) {
      found = tables.header + entry;
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return found;
}

}  // namespace

Address UnwindTables::entries() const {
  Cursor cursor(region, header);
  return cursor.take_pointer(cursor.take<std::array<std::uint8_t, 4>>()[1]);
}

FrameRule UnwindTables::rule_at(Address pc) const {
  Cursor entry = record_at(region, find_entry(*this, pc));
  const Address here = entry.position();
  const CommonEntry common(record_at(region, here - entry.take<std::uint32_t>()));
  const Address start = entry.take_pointer(common.encoding);
  const Address size = entry.take_pointer(common.encoding & 0x0f);
  if (common.has_extra_data) entry.take_block(entry.take_unsigned());
  if (entry.has_failed() || pc - start >= size) return {};
  return RuleMachine(common, start, pc).rule_after(entry);
}

}  // namespace kernlap::unwind
