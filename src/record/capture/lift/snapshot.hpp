// Copies a launch's memories into drafts, through the program's own queue.
//
// No read blocks, because the queue may be waiting for something that the program will do only later. Each goes
// straight into a mapping of its file, which is dropped as soon as it is full, so the program's memory does not grow.
#pragma once

#include <deque>

#include "record/capture/lift/arguments.hpp"
#include "record/capture/lift/store.hpp"

namespace kernlap::capture::lift {

/// Destroy it only once it is done: until then, the driver may write to its mappings.
class Snapshot {
 public:
  Snapshot(const Dispatch& next, cl_command_queue queue) : next_(next), queue_(queue) {}
  Snapshot(const Snapshot&) = delete;
  Snapshot& operator=(const Snapshot&) = delete;
  ~Snapshot();

  /// Reserves the disk space. Throws Skip.
  void prepare(std::span<const captured::Memory> memories);
  /// Enqueues the reads, one after another, behind `waits`. It throws Skip, and may then have enqueued some.
  void read(std::span<const captured::Memory> memories, std::span<const Origin> origins,
            std::span<const cl_event> waits);

  /// That of the last command that it enqueued, or null. It lasts as long as this.
  cl_event last_event() const { return last_; }
  /// Lets go of finished reads, and tells how many are left. It never waits.
  std::size_t advance();

  /// The name of a memory's data file. Call it once no read is left. Throws Skip.
  std::string publish(std::size_t memory, bool may_hold_pointers) const;

 private:
  struct Piece {
    std::size_t offset;
    std::size_t bytes;
    std::array<std::size_t, 3> corner;  ///< These two are for images.
    std::array<std::size_t, 3> region;
  };
  struct Read {
    std::span<char> mapping;
    cl_event event;
  };

  static std::vector<Piece> pieces_of(const captured::Memory& memory);
  void read_piece(const Draft& draft, const Origin& origin, bool is_image, const Piece& piece, cl_mem staging);
  /// Gives `enqueue` the last three arguments of a clEnqueue function.
  template <class Enqueue>
  void chain(Enqueue enqueue, std::span<char> mapping = {});

  const Dispatch& next_;
  cl_command_queue queue_;
  std::deque<Draft> drafts_;
  std::deque<Read> reads_;
  std::span<const cl_event> first_waits_;
  cl_event last_ = nullptr;
  bool has_failed_ = false;
};

}  // namespace kernlap::capture::lift
