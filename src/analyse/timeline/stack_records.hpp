#pragma once

#include "analyse/timeline/id_table.hpp"
#include "trace/decoder.hpp"

namespace kernlap::timeline {

struct Module {
  std::string path;
  std::string identity;  ///< As in trace::Module.
  auto operator<=>(const Module&) const = default;
};

/// One file's stacks, as they are stored: native frames have addresses, and no names yet.
class StackRecords {
 public:
  struct StoredFrame {
    Index module = kNone;
    Frame frame;
  };
  std::vector<Module> modules;
  std::vector<StoredFrame> frames;
  std::vector<std::vector<Index>> stacks;

  /// Ignores a record that is no module, frame or stack.
  void add(trace::Decoder& record) {
    if (record.kind() == trace::Kind::module) {
      const auto defined = record.read<trace::Module>();
      modules[module(defined.id)] = {std::string(defined.path), std::string(defined.identity)};
    } else if (record.kind() == trace::Kind::frame) {
      const auto defined = record.read<trace::Frame>();
      frames[frame_ids_.place(defined.id, frames)] = {
          defined.module != 0 ? module(defined.module) : kNone,
          {std::string(defined.file), std::string(defined.function), defined.line, {}, defined.address}};
    } else if (record.kind() == trace::Kind::stack) {
      const auto defined = record.read<trace::Stack>();
      std::vector<Index>& list = stacks[stack_ids_.place(defined.id, stacks)] = {};
      for (const trace::Id frame : defined.frames) list.push_back(frame_ids_.place(frame, frames));
    }
  }

  Index module(trace::Id id) { return module_ids_.place(id, modules); }
  Index stack(trace::Id id) { return id != 0 ? stack_ids_.place(id, stacks) : kNone; }
  const IdTable& stack_ids() const { return stack_ids_; }

 private:
  IdTable module_ids_, frame_ids_, stack_ids_;
};

}  // namespace kernlap::timeline
