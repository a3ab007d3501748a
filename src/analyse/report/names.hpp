// The names of rows, which are also what pairs them between runs.
#pragma once

#include "analyse/report/report.hpp"

namespace kernlap::analysis {

inline constexpr const char* kNoScope = "(no scope)";

/// A row's name, with what --split and the like add to it.
struct RowName {
  std::string base;
  struct Detail {
    const char* key;  ///< Of its column. Null for one that has none.
    std::string value;
    bool is_in_name = true;
  };
  std::vector<Detail> details = {};

  /// "name [detail; detail]".
  std::string text() const;
  /// Adds the process and the phase, if they are to be shown apart.
  RowName&& split_by(const Split& split, const timeline::Process& process, std::optional<Phase> phase = {}) &&;
};

std::string program_name(const timeline::Build& build);
/// Numbered where a process has several devices of one name.
std::string device_name(const timeline::Process& process, timeline::Index device);
/// "64x8 / 8x8" for a kernel, and "4096 B" for a transfer.
std::string size_text(const timeline::Process& process, const timeline::Command& command);
RowName command_name(const timeline::Process& process, const timeline::Command& command, const Split& split,
                     std::optional<Phase> phase = {});
std::string_view name_of(trace::Storage storage);

}  // namespace kernlap::analysis
