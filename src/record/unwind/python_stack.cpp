#include "record/unwind/python_stack.hpp"

#include <algorithm>
#include <charconv>
#include <cstring>

#include "record/unwind/key_table.hpp"
#include "record/unwind/native_stack.hpp"

namespace kernlap::unwind {

/// Offsets in a 64-bit build with the GIL, from each version's headers.
struct PythonStack::Layout {
  std::size_t state_to_loop;  ///< To the _PyCFrame that each run of the interpreter's loop has, until 3.12.
  std::size_t to_frame;       ///< From that, or else from the thread's state.
  std::size_t loop_to_outer;  ///< Until 3.11. Later ones put a marker frame on the native stack instead.
  std::size_t frame_code, frame_caller, frame_instruction, frame_owner;
  std::size_t code_first_line, code_file, code_name, code_lines, code_first_traceable, code_instructions;
  std::size_t ascii_characters, other_characters;
};

namespace {

constexpr int kOldestPython = 10;
constexpr int kNewestPython = 14;
/// No field that is read lies beyond these, and no object is smaller.
constexpr std::size_t kCodeBytes = 200, kOldCodeBytes = 128, kFrameBytes = 76, kOldFrameBytes = 100;
constexpr std::size_t kObjectType = 8, kObjectLength = 16, kBytesData = 32, kTextState = 32;
constexpr std::size_t kLongestObject = 1 << 20;

template <class Value = Address>
Value field(const std::byte* object, std::size_t offset) {
  Value value;
  std::memcpy(&value, object + offset, sizeof value);
  return value;
}

/// Python 3.10's table: pairs of a length in bytes and a change of line.
std::int64_t old_line_at(std::string_view table, std::int64_t line, std::size_t offset) {
  constexpr signed char kNoLine = -128;
  std::size_t end = 0;
  for (; table.size() >= 2; table.remove_prefix(2)) {
    const auto change = static_cast<signed char>(table[1]);
    end += static_cast<unsigned char>(table[0]);
    if (change != kNoLine) line += change;
    if (offset < end) return change != kNoLine ? line : 0;
  }
  return 0;
}

/// The table of locations since 3.11. Each entry's first byte has its top bit set, and gives its form and length.
std::int64_t line_at(std::string_view table, std::int64_t line, std::size_t offset) {
  constexpr unsigned kSameLine = 10, kNoColumns = 13, kNoLocation = 15;
  std::size_t end = 0;
  for (std::size_t position = 0; position < table.size(); ++position) {
    const unsigned first = static_cast<unsigned char>(table[position]);
    if (first < 0x80) continue;
    const unsigned form = first >> 3 & 15;
    if (form >= kSameLine && form < kNoColumns) line += form - kSameLine;
    if (form >= kNoColumns && form != kNoLocation) {
      std::int64_t folded = 0;
      for (unsigned shift = 0; shift < 36 && ++position < table.size(); shift += 6) {
        folded |= std::int64_t{table[position] & 0x3f} << shift;
        if ((table[position] & 0x40) == 0) break;
      }
      line += (folded & 1) != 0 ? -(folded >> 1) : folded >> 1;
    }
    end += std::size_t{2} * ((first & 7) + 1);
    if (offset < end) return form != kNoLocation ? line : 0;
  }
  return 0;
}

void append_utf8(std::string& text, std::uint32_t character) {
  // Python keeps each byte of a file's name that is not UTF-8 as one of these surrogates.
  if (character < 0x80 || (character >= 0xdc80 && character <= 0xdcff)) {
    text += static_cast<char>(character);
    return;
  }
  const int more = character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
  text += static_cast<char>(0xff80 >> more | character >> 6 * more);
  for (int rest = more - 1; rest >= 0; --rest) text += static_cast<char>(0x80 | (character >> 6 * rest & 0x3f));
}

}  // namespace

int Interpreter::known_minor_version(std::string_view version) {
  int minor = 0;
  if (version.starts_with("3.")) std::from_chars(version.data() + 2, version.data() + version.size(), minor);
  const bool has_gil = version.find("free-threading") == std::string_view::npos;
  return has_gil && minor >= kOldestPython && minor <= kNewestPython ? minor : 0;
}

void PythonStack::walk(const Interpreter& interpreter, Address state, const Memory& memory) {
  static constexpr std::array<Layout, kNewestPython - kOldestPython + 1> kLayouts{{
      {48, 24, 8, 32, 24, 96, 0, 40, 104, 112, 120, 0, 0, 48, 72},
      {56, 8, 16, 32, 48, 56, 69, 72, 112, 128, 136, 168, 184, 48, 72},
      {56, 0, 0, 0, 8, 56, 70, 68, 112, 128, 136, 176, 192, 40, 56},
      {0, 72, 0, 0, 8, 56, 70, 68, 112, 128, 136, 184, 200, 40, 56},
      {0, 72, 0, 0, 8, 56, 74, 68, 112, 128, 136, 192, 208, 40, 56},
  }};
  frames.clear();
  is_whole = true;
  if (state == 0) return;
  interpreter_ = interpreter;
  layout_ = &kLayouts.at(interpreter.minor_version - kOldestPython);
  memory_ = memory;
  is_whole = walk_frames(state);
}

bool PythonStack::walk_frames(Address state) {
  constexpr std::size_t kIsEntryIn311 = 68;
  constexpr std::uint8_t kFirstMarkerOwner = 3;
  const int version = interpreter_.minor_version;
  Address loop = 0;
  Address next = 0;
  if (layout_->state_to_loop != 0 && !memory_.read(state + layout_->state_to_loop, loop)) return false;
  if (!memory_.read((version == 11 || version == 12 ? loop : state) + layout_->to_frame, next)) return false;
  std::size_t anchored = 0;
  std::array<std::byte, kOldFrameBytes> buffer;
  // The markers count too, so that a list which has become a ring still ends.
  for (std::size_t steps = 0; next != 0; ++steps) {
    const std::byte* frame = memory_.view(next, version == 10 ? kOldFrameBytes : kFrameBytes, buffer.data());
    if (frame == nullptr || frames.size() == kMostFrames || steps > 2 * kMostFrames) return false;
    if (version >= 12 && field<std::uint8_t>(frame, layout_->frame_owner) >= kFirstMarkerOwner) {
      for (; anchored < frames.size(); ++anchored) frames[anchored].anchor = next;
    } else if (!add_frame(field(frame, layout_->frame_code) & ~Address{3}, frame, version < 12 ? loop : 0)) {
      return false;
    }
    const bool leaves_loop = version == 10 || (version == 11 && field<std::uint8_t>(frame, kIsEntryIn311) != 0);
    if (leaves_loop && loop != 0 && !memory_.read(loop + layout_->loop_to_outer, loop)) return false;
    next = field(frame, layout_->frame_caller);
  }
  return true;
}

[[gnu::flatten]] bool PythonStack::add_frame(Address code, const std::byte* frame, Address anchor) {
  constexpr std::uint8_t kGeneratorOwner = 1;
  const bool is_old = interpreter_.minor_version == 10;
  std::array<std::byte, kCodeBytes> buffer;
  const std::byte* object =
      memory_.view(code, is_old ? kOldCodeBytes : layout_->code_first_traceable + sizeof(int), buffer.data());
  if (object == nullptr || field(object, kObjectType) != interpreter_.code_type) return false;
  const std::int64_t offset =
      is_old ? std::int64_t{2} * field<int>(frame, layout_->frame_instruction)
             : static_cast<std::int64_t>(field(frame, layout_->frame_instruction) - code - layout_->code_instructions);
  // Tracebacks leave out a frame that has not begun, as the interpreter's own helpers never do.
  if (!is_old && field<std::uint8_t>(frame, layout_->frame_owner) != kGeneratorOwner &&
      offset < std::int64_t{2} * field<int>(object, layout_->code_first_traceable))
    return true;

  const Address file = field(object, layout_->code_file);
  const Address name = field(object, layout_->code_name);
  const Address lines = field(object, layout_->code_lines);
  std::uint64_t key = mixed(mixed(0, offset), field<int>(object, layout_->code_first_line));
  if (memory_.direct.holds(code, 1)) {
    // By content, because generated code is often freed, and the next takes its addresses.
    std::string unused;
    std::size_t width = 0;
    for (const std::string_view part :
         {characters_of(file, unused, width), characters_of(name, unused, width), bytes_of(lines, unused)})
      key = mixed(key, std::hash<std::string_view>()(part));
  } else {
    for (const Address part : {code, file, name, lines}) key = mixed(key, part);
  }
  frames.push_back({key, anchor, code, static_cast<std::size_t>(std::max<std::int64_t>(offset, 0))});
  return true;
}

std::string_view PythonStack::bytes_of(Address object, std::string& buffer) const {
  std::size_t size = 0;
  if (!memory_.read(object + kObjectLength, size) || size > kLongestObject) return {};
  return memory_.text(object + kBytesData, size, buffer);
}

std::string_view PythonStack::characters_of(Address object, std::string& buffer, std::size_t& width) const {
  constexpr std::uint8_t kCompact = 0x20, kAscii = 0x40;
  std::size_t length = 0;
  std::uint8_t state = 0;
  if (!memory_.read(object + kObjectLength, length) || !memory_.read(object + kTextState, state) ||
      (state & kCompact) == 0 || length > kLongestObject)
    return {};
  width = std::clamp<std::size_t>(state >> 2 & 7, 1, 4);
  return memory_.text(object + ((state & kAscii) != 0 ? layout_->ascii_characters : layout_->other_characters),
                      length * width, buffer);
}

std::string PythonStack::text_of(Address object) const {
  std::string buffer;
  std::size_t width = 1;
  std::string text;
  for (std::string_view rest = characters_of(object, buffer, width); !rest.empty(); rest.remove_prefix(width)) {
    std::uint32_t character = 0;
    std::memcpy(&character, rest.data(), width);
    append_utf8(text, character);
  }
  return text;
}

PythonStack::Source PythonStack::source_of(const Frame& frame) const {
  Address name = 0;
  Address file = 0;
  Address lines = 0;
  int first_line = 0;
  if (!memory_.read(frame.code + layout_->code_name, name) || !memory_.read(frame.code + layout_->code_file, file) ||
      !memory_.read(frame.code + layout_->code_lines, lines) ||
      !memory_.read(frame.code + layout_->code_first_line, first_line))
    return {};
  std::string buffer;
  const std::int64_t line =
      (interpreter_.minor_version == 10 ? old_line_at : line_at)(bytes_of(lines, buffer), first_line, frame.offset);
  return {text_of(name), text_of(file), static_cast<std::uint64_t>(std::max<std::int64_t>(line, 0))};
}

}  // namespace kernlap::unwind
