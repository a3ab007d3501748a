// A thread that polls makes millions of calls a second. Once it is seen to, they go into Repeats records, which are
// updated in place: the trace stops growing, and its counts are exact whenever the process is killed.
#pragma once

#include "trace/writer.hpp"

namespace kernlap::trace {

/// For one writer, and one thread at a time.
class CallFolder {
 public:
  /// Writes a call that only asks something. `in_vain` says that it found a command to be unfinished.
  void write(Writer& writer, Nanoseconds time, const Call& call, bool in_vain);

 private:
  struct Tally {
    Repeats record;
    Nanoseconds begin = 0;
    std::byte* end_in_chunk = nullptr;

    void add(Nanoseconds time, Unsigned duration);
  };

  void fold(Writer& writer, Nanoseconds time, const Call& call);

  Writer::Position position_;  ///< After the last call, to see whether anything else has been written since.
  Nanoseconds last_end_ = 0;
  unsigned streak_ = 0;
  std::array<Tally, 8> tallies_;  ///< A loop may poll with a few functions, or flush a few queues.
  std::size_t tallies_used_ = 0;
};

}  // namespace kernlap::trace
