#include "analyse/export/perfetto.hpp"

#include <protozero/pbf_writer.hpp>
#include <unordered_map>

#include "analyse/export/counters.hpp"
#include "base/text.hpp"

namespace kernlap::exporter {
namespace {

using protozero::pbf_writer;

// Field numbers and values from Perfetto's protos/perfetto/trace, by message.
constexpr int kTracePacket = 1;
namespace packet {
constexpr int kTimestamp = 8, kSequenceId = 10, kTrackEvent = 11, kInternedData = 12, kSequenceFlags = 13,
              kTrackDescriptor = 60;
constexpr std::uint32_t kStateCleared = 1, kNeedsState = 2;
}  // namespace packet
namespace descriptor {
constexpr int kUuid = 1, kName = 2, kProcess = 3, kThread = 4, kParentUuid = 5, kCounter = 8;
constexpr int kPid = 1, kTid = 2, kThreadName = 5, kProcessName = 6;
}  // namespace descriptor
namespace event {
constexpr int kCategoryId = 3, kAnnotation = 4, kType = 9, kNameId = 10, kTrackUuid = 11, kCounterValue = 30,
              kFlowId = 47, kTerminatingFlowId = 48, kCallstackId = 56;
constexpr int kSliceBegin = 1, kSliceEnd = 2, kInstant = 3, kCounter = 4;
}  // namespace event
namespace annotation {
constexpr int kNameId = 1, kInteger = 4, kString = 6;
}  // namespace annotation
namespace interned {
constexpr int kCategory = 1, kEventName = 2, kAnnotationName = 3, kFunctionName = 5, kFrame = 6, kCallstack = 7,
              kMappingPath = 17, kSourcePath = 18, kMapping = 19;
constexpr int kId = 1, kText = 2;
constexpr int kFrameFunction = 2, kFrameMapping = 3, kFrameSource = 5, kFrameLine = 6, kCallstackFrame = 2,
              kMappingPathId = 7;
}  // namespace interned

class PerfettoSink : public TrackSink {
 public:
  explicit PerfettoSink(std::ostream& out) : out_(out) {
    write_packet([](pbf_writer&) {}, packet::kStateCleared);
  }

  void process(std::uint32_t pid, const std::string& name) override {
    stack_parts_.clear();  // Their batch may have gone.
    const auto [entry, is_new] = processes_.try_emplace(pid);
    process_ = &entry->second;
    if (!is_new) return;
    write_packet([&](pbf_writer& message) {
      pbf_writer track(message, packet::kTrackDescriptor);
      track.add_uint64(descriptor::kUuid, process_->uuid = ++last_uuid_);
      pbf_writer process(track, descriptor::kProcess);
      process.add_uint32(descriptor::kPid, pid);
      process.add_string(descriptor::kProcessName, printable(name));
    });
  }

  void track(const Track& next) override {
    end_slices_until(std::numeric_limits<Nanoseconds>::max());
    if (!select_track(next.tid, next.is_thread ? "" : next.name)) return;
    write_packet([&](pbf_writer& message) {
      pbf_writer track(message, packet::kTrackDescriptor);
      track.add_uint64(descriptor::kUuid, track_uuid_);
      if (next.is_thread) {
        pbf_writer thread(track, descriptor::kThread);
        thread.add_uint32(descriptor::kPid, next.pid);
        thread.add_uint32(descriptor::kTid, next.tid);
        thread.add_string(descriptor::kThreadName, printable(next.name));
      } else {
        track.add_string(descriptor::kName, printable(next.name));
        track.add_uint64(descriptor::kParentUuid, process_->uuid);
      }
    });
  }

  void slice(const Slice& slice) override {
    end_slices_until(slice.begin);
    const std::uint64_t name = intern(interned::kEventName, slice.name);
    const std::uint64_t category = intern(interned::kCategory, slice.category);
    for (const auto& argument : slice.arguments) intern(interned::kAnnotationName, argument.first);
    const std::uint64_t stack = slice.stack != nullptr ? intern_stack(*slice.stack, slice.frames) : 0;
    write_event(slice.begin, slice.instant ? event::kInstant : event::kSliceBegin, [&](pbf_writer& message) {
      message.add_uint64(event::kNameId, name);
      message.add_uint64(event::kCategoryId, category);
      if (stack != 0) message.add_uint64(event::kCallstackId, stack);
      for (const std::uint64_t arrow : slice.arrows_out) message.add_fixed64(event::kFlowId, arrow);
      for (const std::uint64_t arrow : slice.arrows_in) message.add_fixed64(event::kTerminatingFlowId, arrow);
      for (const auto& [key, value] : slice.arguments) {
        pbf_writer argument(message, event::kAnnotation);
        argument.add_uint64(annotation::kNameId, intern(interned::kAnnotationName, key));
        if (const auto* number = std::get_if<std::int64_t>(&value)) {
          argument.add_int64(annotation::kInteger, *number);
        } else {
          argument.add_string(annotation::kString, printable(std::get<std::string>(value)));
        }
      }
    });
    if (!slice.instant) open_ends_.push_back(slice.end);
  }

  void end_process(const analysis::ProcessRun& run) override {
    add_iterations(run);
    end_slices_until(std::numeric_limits<Nanoseconds>::max());
    for (const Counter& counter : process_->counters.of(run)) add_counter(counter);
  }

  void end_slices_until(Nanoseconds time) {
    for (; !open_ends_.empty() && open_ends_.back() <= time; open_ends_.pop_back()) {
      write_event(open_ends_.back(), event::kSliceEnd, [](pbf_writer&) {});
    }
  }

 private:
  struct ProcessTracks {
    std::uint64_t uuid = 0;
    std::map<std::pair<std::uint32_t, std::string>, std::uint64_t> tracks;
    Counters counters;
    std::int64_t iterations = 0;
    Nanoseconds last_iteration_end = 0;
  };

  /// True if it is new.
  bool select_track(std::uint32_t tid, const std::string& name) {
    const auto [entry, is_new] = process_->tracks.try_emplace({tid, name}, last_uuid_ + 1);
    track_uuid_ = entry->second;
    last_uuid_ += is_new ? 1 : 0;
    return is_new;
  }

  /// Slices on a track must nest, so one that was queued behind the last is shown from that one's end.
  void add_iterations(const analysis::ProcessRun& run) {
    if (run.iterations().empty()) return;
    track({.name = "Iterations"});
    Nanoseconds& last_end = process_->last_iteration_end;
    if (run.process.slice.has_start())
      process_->iterations = run.iterations().data() - run.all_iterations().steady.data();
    for (const analysis::Interval& iteration : run.iterations()) {
      const Nanoseconds begin = std::max(iteration.begin, last_end);
      last_end = std::max(iteration.end, begin);
      slice({.name = "iteration",
             .category = "iteration",
             .begin = begin,
             .end = last_end,
             .arguments = {{"number", ++process_->iterations}, {"latency_ns", iteration.length()}}});
    }
  }

  void add_counter(const Counter& counter) {
    if (select_track(0, counter.name)) {
      write_packet([&](pbf_writer& message) {
        pbf_writer track(message, packet::kTrackDescriptor);
        track.add_uint64(descriptor::kUuid, track_uuid_);
        track.add_string(descriptor::kName, printable(counter.name));
        track.add_uint64(descriptor::kParentUuid, process_->uuid);
        track.add_message(descriptor::kCounter, std::string());
      });
    }
    for (const auto& [time, value] : counter.values)
      write_event(time, event::kCounter,
                  [&, count = value](pbf_writer& message) { message.add_int64(event::kCounterValue, count); });
  }

  template <class Fill>
  void write_packet(Fill fill, std::uint32_t flags = packet::kNeedsState) {
    buffer_.clear();
    {
      pbf_writer trace(buffer_);
      pbf_writer message(trace, kTracePacket);
      message.add_uint32(packet::kSequenceId, 1);
      message.add_uint32(packet::kSequenceFlags, flags);
      fill(message);
    }
    out_ << buffer_;
  }

  template <class Fill>
  void write_event(Nanoseconds time, int type, Fill fill) {
    write_packet([&](pbf_writer& message) {
      message.add_int64(packet::kTimestamp, time);
      pbf_writer track_event(message, packet::kTrackEvent);
      track_event.add_enum(event::kType, type);
      track_event.add_uint64(event::kTrackUuid, track_uuid_);
      fill(track_event);
    });
  }

  /// Writes a packet if the text is new, so that must not happen within another packet.
  std::uint64_t intern(int kind, std::string_view text) {
    auto& ids = interned_[kind];
    if (const auto known = ids.find(text); known != ids.end()) return known->second;
    const std::uint64_t id = ids.size() + 1;
    ids.emplace(texts_.emplace_back(text), id);
    define(kind, id, [&](pbf_writer& fields) { fields.add_string(interned::kText, printable(text)); });
    return id;
  }

  template <class Fill>
  void define(int kind, std::uint64_t id, Fill fill) {
    write_packet([&](pbf_writer& message) {
      pbf_writer data(message, packet::kInternedData);
      pbf_writer fields(data, kind);
      fields.add_uint64(interned::kId, id);
      fill(fields);
    });
  }

  std::uint64_t intern_frame(const timeline::Frame& frame) {
    const auto [entry, is_new] = stack_parts_.try_emplace(&frame, last_stack_part_ + 1);
    if (!is_new) return entry->second;
    ++last_stack_part_;
    const std::uint64_t name = intern(interned::kFunctionName, frame.name());
    const std::uint64_t source = intern(interned::kSourcePath, frame.file);
    const bool is_known = interned_[interned::kMappingPath].contains(timeline::base_name(frame.module));
    const std::uint64_t module = intern(interned::kMappingPath, timeline::base_name(frame.module));
    if (!is_known)
      define(interned::kMapping, module,
             [&](pbf_writer& fields) { fields.add_uint64(interned::kMappingPathId, module); });
    define(interned::kFrame, entry->second, [&](pbf_writer& fields) {
      fields.add_uint64(interned::kFrameFunction, name);
      fields.add_uint64(interned::kFrameMapping, module);
      if (!frame.file.empty()) fields.add_uint64(interned::kFrameSource, source);
      if (frame.line != 0) fields.add_uint64(interned::kFrameLine, frame.line);
    });
    return entry->second;
  }

  std::uint64_t intern_stack(const timeline::Stack& stack, std::span<const timeline::Frame> frames) {
    const auto [entry, is_new] = stack_parts_.try_emplace(&stack, last_stack_part_ + 1);
    const std::uint64_t id = entry->second;
    if (!is_new) return id;
    ++last_stack_part_;
    std::vector<std::uint64_t> ids(stack.frames.size());  // The outermost first.
    std::ranges::transform(stack.frames, ids.rbegin(),
                           [&](timeline::Index frame) { return intern_frame(frames[frame]); });
    define(interned::kCallstack, id, [&](pbf_writer& fields) {
      for (const std::uint64_t frame : ids) fields.add_uint64(interned::kCallstackFrame, frame);
    });
    return id;
  }

  std::ostream& out_;
  std::string buffer_;
  std::uint64_t last_uuid_ = 0;
  std::map<std::uint32_t, ProcessTracks> processes_;
  ProcessTracks* process_ = nullptr;
  std::uint64_t track_uuid_ = 0;
  std::vector<Nanoseconds> open_ends_;
  std::unordered_map<int, std::unordered_map<std::string_view, std::uint64_t>> interned_;
  std::unordered_map<const void*, std::uint64_t> stack_parts_;  ///< Frames and stacks.
  std::uint64_t last_stack_part_ = 0;
  std::deque<std::string> texts_;
};

}  // namespace

void write_perfetto(std::ostream& out, const analysis::Survey& survey, const Window& window) {
  PerfettoSink sink(out);
  lay_out_tracks(survey, window, sink);
  sink.end_slices_until(std::numeric_limits<Nanoseconds>::max());
}

}  // namespace kernlap::exporter
