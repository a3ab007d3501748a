#include "analyse/timeline/stack_loader.hpp"

#include "trace/folder.hpp"
#include "trace/reader.hpp"

namespace kernlap::timeline {

/// Turns stored stacks into a process's.
class StackLoader::FrameList {
 public:
  FrameList(Process& process, RunFile& run_file, const Namer& namer)
      : process_(process), run_file_(run_file), namer_(namer) {}

  Index add_stack(const StackRecords& stored, Index position) {
    Stack stack;
    for (const Index frame : stored.stacks[position]) {
      const auto [entry, is_new] = expanded_.try_emplace(&stored.frames[frame]);
      if (is_new) entry->second = expand(stored, stored.frames[frame]);
      stack.frames.insert(stack.frames.end(), entry->second.begin(), entry->second.end());
    }
    if (std::ranges::any_of(stack.frames, [&](Index frame) { return process_.frames[frame].is_python(); }))
      std::erase_if(stack.frames, [&](Index frame) { return is_interpreter(process_.frames[frame].module); });
    process_.stacks.push_back(std::move(stack));
    return static_cast<Index>(process_.stacks.size() - 1);
  }

 private:
  std::vector<Index> expand(const StackRecords& stored, const StackRecords::StoredFrame& frame) {
    if (frame.module == kNone) return {position_of(frame.frame)};
    const Module& module = stored.modules[frame.module];
    if (module.path.empty()) return {position_of({})};
    if (base_name(module.path).starts_with("libkernlap_") || base_name(module.path).starts_with("libOpenCL")) return {};
    const auto [names, is_new] = run_file_.names[module].try_emplace(frame.frame.address);
    if (is_new && namer_) names->second = namer_(module, frame.frame.address);
    std::vector<Index> positions;
    for (Frame named : names->second.empty() ? std::vector<Frame>(1) : names->second) {
      named.module = module.path;
      named.address = named.function.empty() ? frame.frame.address : 0;
      positions.push_back(position_of(named));
    }
    return positions;
  }

  Index position_of(const Frame& frame) {
    const auto [entry, is_new] = positions_.try_emplace(frame, process_.frames.size());
    if (is_new) process_.frames.push_back(frame);
    return entry->second;
  }

  Process& process_;
  RunFile& run_file_;
  const Namer& namer_;
  std::map<const StackRecords::StoredFrame*, std::vector<Index>> expanded_;
  std::map<Frame, Index> positions_;
};

StackLoader::RunFile& StackLoader::run_file_for(const std::filesystem::path& process_file) {
  const std::filesystem::path path = trace::run_file_of(process_file);
  const auto [entry, is_new] = run_files_.try_emplace(path);
  RunFile& file = entry->second;
  if (!is_new || path.empty()) return file;
  std::map<std::pair<Index, std::uint64_t>, std::vector<Frame>> names;
  const auto add = [&](trace::Decoder& chunk) {
    while (chunk.next()) {
      if (chunk.kind() == trace::Kind::sample) {
        const auto sample = chunk.read<trace::Sample>();
        constexpr trace::Unsigned kLongest = 1'000'000'000;
        if (sample.stack == 0 || sample.duration > kLongest) throw trace::Malformed();
        file.samples[sample.pid].push_back({chunk.time(), static_cast<Nanoseconds>(sample.duration), sample.tid,
                                            file.stored.stack(sample.stack),
                                            (sample.flags & trace::Sample::kOfPython) != 0});
      } else if (chunk.kind() == trace::Kind::symbol) {
        const auto symbol = chunk.read<trace::Symbol>();
        names[{file.stored.module(symbol.module), symbol.address}].push_back(
            {std::string(symbol.file), std::string(symbol.function), symbol.line});
      } else {
        file.stored.add(chunk);
      }
    }
  };
  try {
    for (const trace::Reader& reader : trace::open_files({&path, 1}, damages_).readers)
      damages_.add(reader.name(), reader.read(add));
  } catch (const Error& error) {
    damages_.add_unreadable(error.what());
  }
  for (auto& [place, frames] : names) file.names[file.stored.modules[place.first]][place.second] = std::move(frames);
  return file;
}

void StackLoader::complete(Process& process, const StackRecords& stored, const std::filesystem::path& file) {
  if (stored.stacks.empty()) return;
  RunFile& run_file = run_file_for(file);
  FrameList list(process, run_file, options_.namer);
  for (Index stack = 0; stack < stored.stacks.size(); ++stack) list.add_stack(stored, stack);
  std::map<Index, Index> sampled_stacks;
  for (Sample sample : run_file.samples[process.pid]) {
    // A pid is another program's after exec.
    if (sample.time < process.begin || sample.time > process.end) continue;
    const auto [entry, is_new] = sampled_stacks.try_emplace(sample.stack);
    if (is_new) entry->second = list.add_stack(run_file.stored, sample.stack);
    sample.stack = entry->second;
    process.samples.push_back(sample);
  }
  std::ranges::stable_sort(process.samples, {}, &Sample::time);
  choose_sites(process, options_.sites);
}

void ask_for_names(std::span<const std::filesystem::path> files, const Namer& namer) {
  const StackOptions options{.namer = namer};
  trace::DamageList told_when_loading;
  StackLoader loader(options, told_when_loading);
  for (const std::filesystem::path& file : files) {
    Process process;
    process.end = trace::kMaxTime;
    StackRecords stored;
    const auto add = [&](trace::Decoder& chunk) {
      while (chunk.next()) {
        if (chunk.kind() == trace::Kind::process) process.pid = chunk.read<trace::Process>().pid;
        stored.add(chunk);
      }
    };
    try {
      for (const trace::Reader& reader : trace::open_files({&file, 1}, told_when_loading).readers) {
        trace::Reader::Cursor cursor(reader);
        for (const trace::ChunkEntry& chunk : reader.index()) {
          if (chunk.summary.definitions > 0) cursor.visit(chunk, add);
        }
      }
    } catch (const Error& error) {
      told_when_loading.add_unreadable(error.what());
    }
    loader.complete(process, stored, file);
  }
}

}  // namespace kernlap::timeline
