#pragma once

#include <elf.h>

#include <map>
#include <tuple>

#include "record/sample/cpu_events.hpp"
#include "record/unwind/stack_table.hpp"

namespace kernlap::sample {

/// Which file's code is where, in each sampled process.
class MappedCode {
 public:
  explicit MappedCode(unwind::StackTable& table) : table_(table) {}

  void add(pid_t pid, const Event::Mapping& mapping);
  void add(pid_t pid, const Event::Fork& fork) { processes_[pid] = Process(processes_[fork.parent]); }
  void add(pid_t pid, const Event::Exec& /*exec*/) { processes_.erase(pid); }

  /// The reference lasts until the next call.
  const unwind::CodePlace& find(pid_t pid, unwind::Address pc);

 private:
  /// A path, with the inode and the time of change that it had when it was mapped.
  using FileKey = std::tuple<std::string, std::uint64_t, std::int64_t, std::int64_t>;
  /// It is read when a sample first needs it.
  struct Module {
    bool was_read = false;
    trace::Id id = 0;
    std::vector<Elf64_Phdr> segments;
    std::string table_bytes;
    unwind::UnwindTables tables;
    unwind::KeyTable<unwind::CodePlace> places;
  };
  using Modules = std::map<FileKey, Module>;
  struct Part {
    unwind::Address end;
    std::uint64_t offset;
    Modules::iterator module;
  };
  using Process = std::map<unwind::Address, Part>;

  static FileKey key_of(const std::string& path);
  void read_module(const FileKey& key, Module& module);

  unwind::StackTable& table_;
  Modules modules_;
  std::map<pid_t, Process> processes_;
};

}  // namespace kernlap::sample
