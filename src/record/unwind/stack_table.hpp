#pragma once

#include <atomic>

#include "record/unwind/key_table.hpp"
#include "record/unwind/native_stack.hpp"
#include "record/unwind/python_stack.hpp"
#include "trace/writer.hpp"

namespace kernlap::unwind {

/// The last of each kind in a file.
struct StackIds {
  std::atomic<trace::Id> module;
  std::atomic<trace::Id> frame;
  std::atomic<trace::Id> stack;
};

/// Gives stacks their ids, and writes the definition of each the first time. For one thread at a time.
class StackTable {
 public:
  StackTable(trace::Writer& writer, StackIds& ids) : writer_(writer), ids_(ids) {}

  trace::Id add_module(std::string_view path, std::string_view identity);
  /// Of the two merged, with each Python frame just inside the native one that runs it. Either may be empty.
  trace::Id id_of(const NativeStack& native, const PythonStack& python);

 private:
  trace::Id define(const NativeStack& native, const PythonStack& python);

  trace::Writer& writer_;
  StackIds& ids_;
  KeyTable<trace::Id> frames_;
  KeyTable<trace::Id> stacks_;
};

}  // namespace kernlap::unwind
