// Lays a timeline out as tracks of nested slices with arrows between them, for any viewer's format.
#pragma once

#include <variant>

#include "analyse/account/survey.hpp"

namespace kernlap::exporter {

struct Window {
  Nanoseconds from = 0;
  Nanoseconds to = std::numeric_limits<Nanoseconds>::max();
};

struct Track {
  std::uint32_t pid = 0;  ///< Unique within an export, and the real one where possible.
  std::uint32_t tid = 0;  ///< Unique within the process; made up for a queue's lane.
  bool is_thread = false;
  std::string name;
};

struct Slice {
  std::string_view name;  ///< Lasts as long as its batch.
  std::string_view category;
  Nanoseconds begin = 0;
  Nanoseconds end = 0;
  bool instant = false;
  std::vector<std::pair<std::string_view, std::variant<std::int64_t, std::string>>> arguments;
  /// An arrow's id appears on two slices, and the one that it leaves does not begin after the one that it enters.
  std::vector<std::uint64_t> arrows_out;
  std::vector<std::uint64_t> arrows_in;
  const timeline::Stack* stack = nullptr;        ///< Of its call.
  std::span<const timeline::Frame> frames = {};  ///< Those that the stack refers to.
};

/// Gets a process, then each of its tracks followed by that track's slices: by their beginnings, outer ones first. In a
/// stream, a process and its tracks come again for each batch.
class TrackSink {
 public:
  virtual ~TrackSink() = default;
  virtual void process(std::uint32_t pid, const std::string& name) = 0;
  virtual void track(const Track& track) = 0;
  virtual void slice(const Slice& slice) = 0;
  /// After the process's last track.
  virtual void end_process(const analysis::ProcessRun& /*part*/) {}
};

/// Lays out whatever overlaps `window`.
void lay_out_tracks(const analysis::Survey& survey, const Window& window, TrackSink& sink);

}  // namespace kernlap::exporter
