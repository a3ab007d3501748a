#include "cli/stack_recording.hpp"

#include "analyse/symbols/namer.hpp"
#include "cli/console.hpp"

namespace kernlap::cli {

StackRecording::StackRecording(const RunOptions& options, trace::File& file, const std::string& python_threads)
    : may_download_(options.may_download),
      writer_(file),
      sampler_(
          writer_, table_, python_threads, host_now() + options.delay,
          options.duration > 0 && !options.paused ? host_now() + options.delay + options.duration : trace::kMaxTime) {}

void StackRecording::finish(std::span<const std::filesystem::path> files) {
  if (const std::string problem = sampler_.stop(); !problem.empty()) print_error(problem);
  const timeline::Namer namer = symbols::make_namer(may_download_);
  std::map<timeline::Module, trace::Id> modules;
  timeline::ask_for_names(files, [&](const timeline::Module& module, std::uint64_t address) {
    trace::Id& id = modules[module];
    if (id == 0) id = table_.add_module(module.path, module.identity);
    std::vector<timeline::Frame> frames = namer(module, address);
    for (const timeline::Frame& frame : frames)
      writer_.write(host_now(), trace::Symbol{id, address, frame.function, frame.file, frame.line});
    return frames;
  });
}

}  // namespace kernlap::cli
