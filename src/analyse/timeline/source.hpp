#pragma once

#include <deque>
#include <filesystem>
#include <functional>
#include <span>

#include "analyse/timeline/stored_process.hpp"

namespace kernlap::timeline {

/// Told what fraction of the work is done, on the thread that asked for it.
using Progress = std::function<void(double)>;

struct SourceOptions {
  StackOptions stacks = {};
  bool names_stacks = true;  ///< Without that, a run's own file is not read, and so there are no sensors either.
  trace::IndexCache* cache = nullptr;
  /// If it has any: only these files count, by identity, and only before that segment.
  std::map<std::uint64_t, std::uint32_t> segment_limits = {};
};

/// What is in memory at once.
struct Batch {
  std::vector<std::pair<std::size_t, Slice>> slices;  ///< With their processes' numbers.
  std::size_t records = 0;                            ///< About so many.
  Nanoseconds settled = kEarliest;                    ///< See Timeline.
};

/// Traces (folders, or single files of them), opened as one and as they were at that moment. A process that appears
/// twice counts once. Its const functions are thread-safe, and their times count from the trace's beginning.
class Source {
 public:
  /// Damage becomes warnings. Throws Error for what is not a readable trace at all.
  explicit Source(std::span<const std::filesystem::path> traces, const SourceOptions& options = {});

  const Outline& outline() const { return *outline_; }
  /// Whether it fits in memory.
  bool is_small() const;

  /// Batches that cover a stretch, in the order of their beginnings. There is one, if that fits.
  std::vector<Batch> plan(Nanoseconds from, Nanoseconds to) const;
  /// One batch, whatever its size.
  Batch excerpt(Nanoseconds from, Nanoseconds to) const;
  /// Where a stretch must end, or else begin, to hold no more than about this many records.
  Nanoseconds end_after(Nanoseconds from, Nanoseconds to, std::size_t records) const;
  Nanoseconds begin_before(Nanoseconds from, Nanoseconds to, std::size_t records) const;

  // These throw Error if a file has gone.
  /// It has no warnings, because those are about all batches.
  Timeline load(const Batch& batch) const;
  Timeline load_alone(const Batch& batch) const;
  /// The whole trace, which it then keeps.
  const Timeline& all() const;

  /// About the files, as far as they have been read.
  std::vector<std::string> warnings() const;

 private:
  struct Placed {
    const StoredProcess* stored;
    Nanoseconds shift;  ///< From its host's clock to the trace's.
  };
  void load_all_sensors();
  Batch whole() const;
  std::vector<Batch> cut(Nanoseconds from, Nanoseconds to, std::size_t records) const;
  std::vector<StoredProcess::Mark> marks(Nanoseconds from, Nanoseconds to) const;

  std::deque<StoredProcess> files_;
  std::vector<Placed> processes_;                                    ///< By rank, and then by their beginnings.
  std::vector<std::shared_ptr<const std::vector<Sensor>>> sensors_;  ///< For each of those.
  std::shared_ptr<const Outline> outline_;
  trace::DamageList damages_;
  std::set<std::string> stored_warnings_;
  std::size_t slice_records_;
  mutable std::mutex all_mutex_;
  mutable std::optional<Timeline> all_;
};

}  // namespace kernlap::timeline
