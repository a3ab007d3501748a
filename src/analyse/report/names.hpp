// The names of rows, which are also what pairs them between runs.
#pragma once

#include "analyse/report/report.hpp"

namespace kernlap::analysis {

inline constexpr const char* kNoScope = "(no scope)";

/// "name [detail; detail]".
std::string qualified(std::string_view name, std::vector<std::string> details, const timeline::Process& process,
                      const Split& split);

std::string program_name(const timeline::Build& build);
/// Numbered where a process has several devices of one name.
std::string device_name(const timeline::Process& process, timeline::Index device);
/// "64x8 / 8x8" for a kernel, and "4096 B" for a transfer.
std::string size_text(const timeline::Process& process, const timeline::Command& command);
std::string command_name(const timeline::Process& process, const timeline::Command& command, const Split& split,
                         bool is_warm_up = false);
std::string_view name_of(trace::Storage storage);

}  // namespace kernlap::analysis
