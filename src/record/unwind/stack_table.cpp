#include "record/unwind/stack_table.hpp"

namespace kernlap::unwind {
namespace {

static_assert(2 * kMostFrames + 2 <= trace::kMaxListSize);

/// Addresses in a module's file are below 2^40.
std::uint64_t key_of(const NativeStack::Frame& frame) { return frame.module << 40 ^ frame.address; }

}  // namespace

trace::Id StackTable::add_module(std::string_view path, std::string_view identity) {
  const trace::Id id = ++ids_.module;
  writer_.write(host_now(), trace::Module{id, path, identity});
  return id;
}

trace::Id StackTable::id_of(const NativeStack& native, const PythonStack& python) {
  std::uint64_t key = mixed(native.is_whole ? 2 : 0, python.is_whole ? 4 : 0);
  for (const NativeStack::Frame& frame : native.frames) key = mixed(key, key_of(frame));
  for (const PythonStack::Frame& frame : python.frames) key = mixed(key, frame.key);
  trace::Id& id = stacks_[key];
  if (id == 0) id = define(native, python);
  return id;
}

trace::Id StackTable::define(const NativeStack& native, const PythonStack& python) {
  const Nanoseconds now = host_now();
  std::vector<trace::Id> list;
  const auto add = [&](std::uint64_t key, const auto& write) {
    trace::Id& id = frames_[key];
    if (id == 0) write(id = ++ids_.frame);
    list.push_back(id);
  };
  const auto add_unknown = [&] { add(1, [&](trace::Id id) { writer_.write(now, trace::Frame{id}); }); };
  auto next = python.frames.begin();
  const auto add_python = [&] {
    add(next->key, [&](trace::Id id) {
      const PythonStack::Source source = python.source_of(*next);
      writer_.write(now, trace::Frame{id, 0, 0, source.function, source.file, source.line});
    });
    if (++next == python.frames.end() && !python.is_whole) add_unknown();
  };
  Address sp = 0;
  for (const NativeStack::Frame& frame : native.frames) {
    while (next != python.frames.end() && sp != 0 && next->anchor >= sp && next->anchor < frame.caller_sp) add_python();
    add(key_of(frame), [&](trace::Id id) { writer_.write(now, trace::Frame{id, frame.module, frame.address}); });
    sp = frame.caller_sp;
  }
  if (!native.is_whole) add_unknown();
  while (next != python.frames.end()) add_python();
  const trace::Id id = ++ids_.stack;
  writer_.write(now, trace::Stack{id, list});
  return id;
}

}  // namespace kernlap::unwind
