#include "analyse/report/names.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace kernlap::analysis {

using timeline::Command;
using timeline::Index;
using timeline::kNone;
using timeline::Process;

std::string qualified(std::string_view name, std::vector<std::string> details, const Process& process,
                      const Split& split) {
  if (split.process) details.push_back(process.label());
  return details.empty() ? std::string(name) : fmt::format("{} [{}]", name, fmt::join(details, "; "));
}

std::string program_name(const timeline::Build& build) {
  return fmt::format("program {:08x}{}{}", build.source_hash >> 32, build.options.empty() ? "" : " ", build.options);
}

std::string device_name(const Process& process, Index device) {
  const std::string& name = process.devices[device].name;
  const auto alike = [&](const timeline::Device& other) { return other.name == name; };
  if (std::ranges::count_if(process.devices, alike) == 1) return name;
  return fmt::format("{} #{}", name,
                     std::count_if(process.devices.begin(), process.devices.begin() + device + 1, alike));
}

std::string size_text(const Process& process, const Command& command) {
  if (command.launch == kNone) return fmt::format("{} B", command.bytes);
  const timeline::Launch& launch = process.launches[command.launch];
  return fmt::format("{} / {}", timeline::format_sizes(launch.global_size),
                     launch.local_size.empty() ? "auto" : timeline::format_sizes(launch.local_size));
}

std::string command_name(const Process& process, const Command& command, const Split& split, bool is_warm_up) {
  std::vector<std::string> details;
  if (split.size && (command.launch != kNone || command.bytes != 0)) details.push_back(size_text(process, command));
  const Index kernel = command.launch != kNone ? process.launches[command.launch].kernel : kNone;
  const Index build = kernel != kNone ? process.kernels[kernel].build : kNone;
  if (split.options && build != kNone) details.push_back(program_name(process.builds[build]));
  if (split.device) details.push_back(device_name(process, process.queues[command.queue].device));
  if (is_warm_up) details.emplace_back("warm-up");
  return qualified(process.name_of(command), details, process, split);
}

std::string_view name_of(trace::Storage storage) {
  switch (storage) {
    case trace::Storage::buffer: return "buffer";
    case trace::Storage::sub_buffer: return "sub-buffer";
    case trace::Storage::image: return "image";
    case trace::Storage::pipe: return "pipe";
    case trace::Storage::svm: return "svm";
    default: return "other";
  }
}

}  // namespace kernlap::analysis
