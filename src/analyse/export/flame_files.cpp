#include "analyse/export/flame_files.hpp"

#include <zlib.h>

#include <protozero/pbf_writer.hpp>
#include <utility>

#include "base/output_file.hpp"
#include "base/text.hpp"

namespace kernlap::exporter {
namespace {

// Field numbers from pprof's profile.proto, by message.
namespace profile {
constexpr int kSampleType = 1, kSample = 2, kMapping = 3, kLocation = 4, kFunction = 5, kString = 6,
              kDefaultSampleType = 14;
constexpr int kType = 1, kUnit = 2;
constexpr int kSampleLocations = 1, kSampleValues = 2;
constexpr int kId = 1, kHasFunctions = 7, kLocationMapping = 2, kLocationLine = 4;
constexpr int kLineFunction = 1, kLineNumber = 2;
constexpr int kFunctionName = 2, kFunctionFile = 4;
}  // namespace profile

std::string pprof_message(const analysis::Flames& flames, bool idle_is_default) {
  using protozero::pbf_writer;
  std::string bytes;
  pbf_writer message(bytes);
  std::vector<std::string> strings{""};
  std::map<std::string, std::uint64_t> positions{{"", 0}};
  const auto string = [&](const std::string& text) {
    const auto [entry, is_new] = positions.try_emplace(text, strings.size());
    if (is_new) strings.push_back(printable(text));
    return entry->second;
  };
  for (const char* type : {"device", "idle"}) {
    pbf_writer value_type(message, profile::kSampleType);
    value_type.add_uint64(profile::kType, string(type));
    value_type.add_uint64(profile::kUnit, string("nanoseconds"));
  }
  message.add_uint64(profile::kDefaultSampleType, string(idle_is_default ? "idle" : "device"));
  for (const auto& [path, times] : flames.paths) {
    std::vector<std::uint64_t> locations(path.rbegin(), path.rend());
    for (std::uint64_t& location : locations) ++location;
    const std::array values{times.device, times.idle};
    pbf_writer sample(message, profile::kSample);
    sample.add_packed_uint64(profile::kSampleLocations, locations.begin(), locations.end());
    sample.add_packed_int64(profile::kSampleValues, values.begin(), values.end());
  }
  {
    pbf_writer mapping(message, profile::kMapping);  // It keeps pprof from looking for binaries.
    mapping.add_uint64(profile::kId, 1);
    mapping.add_bool(profile::kHasFunctions, true);
  }
  for (std::uint64_t id = 1; const timeline::Frame& frame : flames.frames) {
    {
      pbf_writer function(message, profile::kFunction);
      function.add_uint64(profile::kId, id);
      function.add_uint64(profile::kFunctionName, string(frame.name()));
      function.add_uint64(profile::kFunctionFile, string(frame.file));
    }
    pbf_writer location(message, profile::kLocation);
    location.add_uint64(profile::kId, id);
    location.add_uint64(profile::kLocationMapping, 1);
    pbf_writer line(location, profile::kLocationLine);
    line.add_uint64(profile::kLineFunction, id++);
    line.add_uint64(profile::kLineNumber, frame.line);
  }
  for (const std::string& text : strings) message.add_string(profile::kString, text);
  return bytes;
}

}  // namespace

void write_folded(std::ostream& out, const analysis::Flames& flames, bool of_idle_time) {
  std::vector<std::string> names;
  names.reserve(flames.frames.size());
  for (const timeline::Frame& frame : flames.frames)  // The format has no way to quote.
    std::ranges::replace(names.emplace_back(printable(frame.text())), ';', ',');
  for (const auto& [path, times] : flames.paths) {
    const Nanoseconds time = of_idle_time ? times.idle : times.device;
    if (time == 0) continue;
    for (const char* separator = ""; const timeline::Index frame : path)
      out << std::exchange(separator, ";") << names[frame];
    out << ' ' << time << '\n';
  }
}

void write_pprof(const std::filesystem::path& path, const analysis::Flames& flames, bool idle_is_default) {
  const std::string bytes = pprof_message(flames, idle_is_default);
  replace_file(path, [&](const std::filesystem::path& draft) {
    gzFile file = gzopen(draft.c_str(), "wb");
    const bool is_written = gzfwrite(bytes.data(), 1, bytes.size(), file) == bytes.size();
    if (gzclose(file) != Z_OK || !is_written) fail_to_write(path, describe_errno(errno));
  });
}

}  // namespace kernlap::exporter
