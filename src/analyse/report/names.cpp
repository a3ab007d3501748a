#include "analyse/report/names.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace kernlap::analysis {

using timeline::Command;
using timeline::Index;
using timeline::kNone;
using timeline::Process;

std::string RowName::text() const {
  std::vector<std::string_view> shown;
  for (const Detail& detail : details) {
    if (detail.is_in_name) shown.emplace_back(detail.value);
  }
  return shown.empty() ? base : fmt::format("{} [{}]", base, fmt::join(shown, "; "));
}

RowName&& RowName::split_by(const Split& split, const Process& process, std::optional<Phase> phase) && {
  if (split.phase && phase) details.push_back({"phase", std::string(name_of(*phase)), phase != kSteady});
  if (split.process) details.push_back({"process", process.label()});
  return std::move(*this);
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

RowName command_name(const Process& process, const Command& command, const Split& split, std::optional<Phase> phase) {
  RowName name{std::string(process.name_of(command))};
  if (split.size && (command.launch != kNone || command.bytes != 0))
    name.details.push_back({"size", size_text(process, command)});
  const Index kernel = command.launch != kNone ? process.launches[command.launch].kernel : kNone;
  const Index build = kernel != kNone ? process.kernels[kernel].build : kNone;
  if (split.options && build != kNone) name.details.push_back({"options", program_name(process.builds[build])});
  if (const timeline::Frame* site = process.site_of(command); split.site && site != nullptr)
    name.details.push_back({"call_site", site->text()});
  if (split.device) name.details.push_back({"device", device_name(process, process.queues[command.queue].device)});
  return std::move(name).split_by(split, process, phase);
}

std::string_view name_of(trace::Storage storage) {
  switch (storage) {
    case trace::Storage::buffer: return "buffer";
    case trace::Storage::sub_buffer: return "sub-buffer";
    case trace::Storage::image: return "image";
    case trace::Storage::pipe: return "pipe";
    case trace::Storage::svm: return "svm";
    case trace::Storage::usm: return "usm";
    case trace::Storage::imported: return "imported";
    default: return "other";
  }
}

}  // namespace kernlap::analysis
