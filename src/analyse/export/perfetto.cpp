#include "analyse/export/perfetto.hpp"

#include <protozero/pbf_writer.hpp>
#include <set>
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
  PerfettoSink(std::ostream& out, const Window& window) : out_(out), window_(window) {
    write_packet([](pbf_writer&) {}, packet::kStateCleared);
  }

  void process(std::uint32_t pid, const std::string& name) override {
    write_packet([&](pbf_writer& message) {
      pbf_writer track(message, packet::kTrackDescriptor);
      track.add_uint64(descriptor::kUuid, process_uuid_ = ++last_uuid_);
      pbf_writer process(track, descriptor::kProcess);
      process.add_uint32(descriptor::kPid, pid);
      process.add_string(descriptor::kProcessName, printable(name));
    });
  }

  void track(const Track& next) override {
    end_slices_until(std::numeric_limits<Nanoseconds>::max());
    write_packet([&](pbf_writer& message) {
      pbf_writer track(message, packet::kTrackDescriptor);
      track.add_uint64(descriptor::kUuid, track_uuid_ = ++last_uuid_);
      if (next.is_thread) {
        pbf_writer thread(track, descriptor::kThread);
        thread.add_uint32(descriptor::kPid, next.pid);
        thread.add_uint32(descriptor::kTid, next.tid);
        thread.add_string(descriptor::kThreadName, printable(next.name));
      } else {
        track.add_string(descriptor::kName, printable(next.name));
        track.add_uint64(descriptor::kParentUuid, process_uuid_);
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

  void end_process(const timeline::Process& process) override {
    const analysis::ProcessRun run(process, {window_.from, window_.to}, std::nullopt);
    add_iterations(run);
    end_slices_until(std::numeric_limits<Nanoseconds>::max());
    for (const Counter& counter : counters_of(process, run.window())) add_counter(counter);
  }

  void end_slices_until(Nanoseconds time) {
    for (; !open_ends_.empty() && open_ends_.back() <= time; open_ends_.pop_back()) {
      write_event(open_ends_.back(), event::kSliceEnd, [](pbf_writer&) {});
    }
  }

 private:
  /// Slices on a track must nest, so one that was queued behind the last is shown from that one's end.
  void add_iterations(const analysis::ProcessRun& run) {
    if (run.iterations().empty()) return;
    track({.name = "Iterations"});
    Nanoseconds last_end = 0;
    for (const analysis::Interval& iteration : run.iterations()) {
      const Nanoseconds begin = std::max(iteration.begin, last_end);
      last_end = std::max(iteration.end, begin);
      slice({.name = "iteration",
             .category = "iteration",
             .begin = begin,
             .end = last_end,
             .arguments = {{"number", &iteration - run.all_iterations().steady.data() + 1},
                           {"latency_ns", iteration.length()}}});
    }
  }

  void add_counter(const Counter& counter) {
    write_packet([&](pbf_writer& message) {
      pbf_writer track(message, packet::kTrackDescriptor);
      track.add_uint64(descriptor::kUuid, track_uuid_ = ++last_uuid_);
      track.add_string(descriptor::kName, printable(counter.name));
      track.add_uint64(descriptor::kParentUuid, process_uuid_);
      track.add_message(descriptor::kCounter, std::string());
    });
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
    const auto [entry, is_new] = ids.try_emplace(text, ids.size() + 1);
    if (is_new)
      define(kind, entry->second, [&](pbf_writer& fields) { fields.add_string(interned::kText, printable(text)); });
    return entry->second;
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
    const auto [entry, is_new] = stack_parts_.try_emplace(&frame, stack_parts_.size() + 1);
    if (!is_new) return entry->second;
    const std::uint64_t name = intern(interned::kFunctionName, *frame_names_.insert(frame.name()).first);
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
    const auto [entry, is_new] = stack_parts_.try_emplace(&stack, stack_parts_.size() + 1);
    const std::uint64_t id = entry->second;
    if (!is_new) return id;
    std::vector<std::uint64_t> ids(stack.frames.size());  // The outermost first.
    std::ranges::transform(stack.frames, ids.rbegin(),
                           [&](timeline::Index frame) { return intern_frame(frames[frame]); });
    define(interned::kCallstack, id, [&](pbf_writer& fields) {
      for (const std::uint64_t frame : ids) fields.add_uint64(interned::kCallstackFrame, frame);
    });
    return id;
  }

  std::ostream& out_;
  const Window& window_;
  std::string buffer_;
  std::uint64_t last_uuid_ = 0;
  std::uint64_t process_uuid_ = 0;
  std::uint64_t track_uuid_ = 0;
  std::vector<Nanoseconds> open_ends_;
  std::unordered_map<int, std::unordered_map<std::string_view, std::uint64_t>> interned_;
  std::unordered_map<const void*, std::uint64_t> stack_parts_;  ///< Frames and stacks.
  std::set<std::string> frame_names_;
};

}  // namespace

void write_perfetto(std::ostream& out, const timeline::Timeline& timeline, const Window& window) {
  PerfettoSink sink(out, window);
  lay_out_tracks(timeline, window, sink);
  sink.end_slices_until(std::numeric_limits<Nanoseconds>::max());
}

}  // namespace kernlap::exporter
