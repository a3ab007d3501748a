#include "trace/live_trace.hpp"

#include <fmt/format.h>

#include <fstream>
#include <random>

#include "base/output_file.hpp"
#include "base/temporary_path.hpp"
#include "base/text.hpp"
#include "trace/folder.hpp"
#include "trace/reader.hpp"

namespace kernlap::trace {
namespace {

namespace fs = std::filesystem;

void put(std::ostream& out, std::span<const std::byte> bytes) {
  out.write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
}

/// The chunks of one segment, or with 0 those of the file itself.
std::uint32_t copy_chunks(const Reader& reader, std::span<const ChunkEntry> chunks, std::uint32_t segment,
                          std::ostream& out) {
  Reader::Cursor cursor(reader);
  std::uint32_t last = 0;
  for (const ChunkEntry& chunk : std::ranges::equal_range(chunks, segment, {}, &ChunkEntry::segment)) {
    if (cursor.is_carried(chunk)) continue;
    put(out, cursor.bytes_of(chunk));
    last = chunk.index;
  }
  return last;
}

void copy_file(const Reader& reader, const fs::path& copy) {
  const std::vector<ChunkEntry> chunks = reader.places();
  if (chunks.empty()) return;  // Its process is only just starting.
  for (const auto& [segment, file] : reader.segments())
    write_file(segment_path(copy.string(), segment),
               [&, number = segment](std::ostream& out) { copy_chunks(reader, chunks, number, out); });
  write_file(copy, [&](std::ostream& out) {
    FileHeader header = reader.header();
    if (reader.is_being_written() && header.ending == Ending::none) header.ending = Ending::copied;
    out.seekp(sizeof header);
    header.chunks = copy_chunks(reader, chunks, 0, out);
    put(out.seekp(0), std::as_bytes(std::span(&header, 1)));
  });
}

}  // namespace

LiveTrace::LiveTrace(fs::path folder) : folder_(std::move(folder)) {
  const std::string name = shell_word(folder_.string());
  process_files(folder_);
  struct stat manifest{};
  if (stat((folder_ / kManifestName).c_str(), &manifest) != 0)
    throw Error(fmt::format("{} is not the folder of a trace. Give the folder that `kernlap run` is writing.", name));
  if (manifest.st_uid != geteuid())
    throw Error(fmt::format("{} belongs to another user (uid {}). Run this as that user.", name, manifest.st_uid));
  if (!Descriptor((folder_ / kManifestName).c_str(), O_RDONLY | O_NONBLOCK))
    throw Error(fmt::format("cannot read {}: {}. Check its permissions.", name, describe_errno(errno)));
  if (!is_being_written(folder_))
    throw Error(fmt::format("{0} is finished: no program is writing it. `kernlap report {0}` reads it.", name));
}

std::vector<std::string> LiveTrace::request_recording(bool wanted) const {
  const fs::path path = folder_ / kControlName;
  const Descriptor file(path.c_str(), O_RDWR | O_NOFOLLOW);
  if (!file && errno == ENOENT)
    throw Error(fmt::format("{} takes no requests, because it was not started by this release's `kernlap run`.",
                            shell_word(folder_.string())));
  std::uint64_t word = 0;
  if (!file || pread(file.get(), &word, sizeof word, 0) < 0) fail_to_write(path, describe_errno(errno));
  // Processes may see a part of a write. The lowest byte decides, and always changes.
  word = (word / 2 + 1) * 2 + (wanted ? 1 : 0);
  if (pwrite(file.get(), &word, sizeof word, 0) < 0) fail_to_write(path, describe_errno(errno));
  return other_hosts(folder_);
}

void LiveTrace::copy_to(const fs::path& asked, const std::string& note) const {
  const fs::path copy = asked.has_filename() ? asked : asked.parent_path();
  if (std::error_code absent;
      fs::exists(fs::symlink_status(copy, absent)) && !(fs::is_directory(copy) && fs::is_empty(copy)))
    throw Error(fmt::format("{} already exists. Choose a new folder with -o.", shell_word(copy.string())));
  const TemporaryPath draft(copy.parent_path() / fmt::format(".kernlap-{:08x}", std::random_device{}()));
  // It is no more open to others than the trace is.
  if (mkdir(draft.path().c_str(), static_cast<mode_t>(fs::status(folder_).permissions()) | S_IRWXU) != 0)
    fail_to_write(copy, describe_errno(errno));

  std::vector<fs::path> files = process_files(folder_);
  std::ranges::copy(run_files(folder_), std::back_inserter(files));
  DamageList damages;
  const OpenFiles open = open_files(files, damages);
  for (const Reader& reader : open.readers) copy_file(reader, draft.path() / reader.path().filename());
  for (const auto& [path, dropped] : open.dropped) dropped.write(draft.path() / path.filename());
  write_file(draft.path() / kManifestName, [&](std::ostream& out) {
    out << std::ifstream(folder_ / kManifestName).rdbuf() << warning_line(note);
    for (const std::string& warning : damages.warnings()) out << warning_line(warning);
  });
  if (std::rename(draft.path().c_str(), copy.c_str()) != 0) fail_to_write(copy, describe_errno(errno));
}

bool is_asked_to_pause(const fs::path& folder) {
  std::uint64_t word = 0;
  const Descriptor file((folder / kControlName).c_str(), O_RDONLY | O_NONBLOCK);
  return read(file.get(), &word, sizeof word) > 0 && word != 0 && word % 2 == 0;
}

}  // namespace kernlap::trace
