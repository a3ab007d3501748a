#include "trace/writer.hpp"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/resource.h>

#include <cerrno>
#include <cinttypes>
#include <cstdio>
#include <utility>

#include "base/descriptor.hpp"
#include "base/unobtrusive.hpp"
#include "trace/decoder.hpp"
#include "trace/locks.hpp"

namespace kernlap::trace {
namespace {

/// How far into a page an offset or address lies. Pages may be larger than the head of the file.
std::size_t page_slack(std::uint64_t position) { return position % static_cast<std::size_t>(getpagesize()); }

/// Reserves disk blocks for a range, so that a full disk cannot become SIGBUS, and maps it. Null, with errno, on
/// failure.
std::byte* reserve_and_map(const Descriptor& file, std::uint64_t offset, std::size_t size) {
  if (!file) return nullptr;
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  // Going past the limit would raise SIGXFSZ, which ends the program.
  int error = offset + size > limit.rlim_cur ? EFBIG : EINTR;
  while (error == EINTR) error = posix_fallocate(file.get(), static_cast<off_t>(offset), static_cast<off_t>(size));
  errno = error;
  if (error != 0) return nullptr;
  const std::size_t slack = page_slack(offset);
  void* mapping =
      mmap(nullptr, size + slack, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), static_cast<off_t>(offset - slack));
  return mapping == MAP_FAILED ? nullptr : static_cast<std::byte*>(mapping) + slack;
}

/// Brings in a new chunk's pages more cheaply than a fault for each would: writing them spares the kernel a read. If
/// either step fails, the faults do it.
void prefault(const Descriptor& file, ChunkHeader* chunk, std::uint64_t offset) {
  static constexpr std::array<std::byte, kChunkSize> kZeros{};
  std::ignore = pwrite(file.get(), kZeros.data(), kZeros.size(), static_cast<off_t>(offset));
  const std::size_t slack = page_slack(offset);
  madvise(reinterpret_cast<std::byte*>(chunk) - slack, kChunkSize + slack, MADV_POPULATE_WRITE);
}

void unmap(void* start, std::size_t size) {
  const std::size_t slack = page_slack(reinterpret_cast<std::uintptr_t>(start));
  munmap(static_cast<std::byte*>(start) - slack, size + slack);
}

/// The length of a chunk's records, less any Repeats at its end, which their thread may still be changing.
std::uint32_t settled_length(ChunkHeader* chunk) {
  const std::uint32_t length = std::atomic_ref(chunk->length).load(std::memory_order_acquire);
  std::size_t unsettled = length;
  try {
    for (Decoder decoder({reinterpret_cast<const std::byte*>(chunk + 1), length}, true); decoder.next();) {
      if (decoder.kind() != Kind::repeats) unsettled = decoder.bytes_left();
    }
  } catch (const std::exception&) {
    return 0;
  }
  return length - static_cast<std::uint32_t>(unsettled);
}

void seal(ChunkHeader* chunk, std::uint32_t index, std::uint32_t length) {
  std::atomic_ref(chunk->seal).store(seal_of({reinterpret_cast<std::byte*>(chunk + 1), length}, index));
}

}  // namespace

SizeLimit SizeLimit::shared_through(const char* path, std::uint64_t most) {
  static constinit std::uint64_t used_alone = 0;
  const Unobtrusive unobtrusive;
  std::byte* counter = reserve_and_map(Descriptor(path, O_RDWR), 0, sizeof used_alone);
  return {most, counter != nullptr ? reinterpret_cast<std::uint64_t*>(counter) : &used_alone};
}

bool SizeLimit::take(std::uint64_t bytes) const {
  if (used == nullptr) return true;
  const std::atomic_ref counter(*used);
  for (std::uint64_t seen = counter; seen + bytes <= most;) {
    if (counter.compare_exchange_weak(seen, seen + bytes)) return true;
  }
  return false;
}

void SizeLimit::add(std::int64_t bytes) const {
  if (used != nullptr) std::atomic_ref(*used).fetch_add(static_cast<std::uint64_t>(bytes));
}

File::File(const Destination& destination, Nanoseconds time, Process process, SizeLimit limit, Segmenting segmenting,
           std::string_view extension)
    : limit_(limit), segmenting_(segmenting) {
  const Unobtrusive unobtrusive;
  limit.add(kHeadSize);  // Even beyond the cap, because the head is where the loss is recorded.
  auto identity = static_cast<std::uint64_t>(time);
  std::ignore = getrandom(&identity, sizeof identity, GRND_NONBLOCK);
  std::array<char, 48> unique{};
  std::snprintf(unique.data(), unique.size(), "-%" PRIu64 "-%016" PRIx64, process.pid, identity);
  const std::string name = '/' + destination.prefix + unique.data() + std::string(extension);
  const std::string folder = destination.locate();
  if (folder.empty()) {
    destination.report_missed(errno);
    return;
  }
  path_ = folder + name;
  path_after_move_ = destination.link + name;

  const Descriptor file(path_.c_str(), O_RDWR | O_CREAT | O_EXCL);
  if (!file) {
    destination.report_missed(errno);
    return;
  }
  mark_in_use(file);
  std::byte* head = reserve_and_map(file, 0, kHeadSize);
  if (head == nullptr) return;
  madvise(head, kHeadSize, MADV_DONTFORK);  // Or a child would keep the file marked as in use.

  for (Text* text : {&process.host, &process.boot, &process.name}) *text = text->substr(0, 255);
  process.command_line = process.command_line.substr(0, 3000);
  auto* chunk = reinterpret_cast<ChunkHeader*>(head + chunk_offset(0));
  chunk->magic = kChunkMagic;
  chunk->length = static_cast<std::uint32_t>(Encoder::encode(reinterpret_cast<std::byte*>(chunk + 1), time, process));
  seal(chunk, 0, chunk->length);

  header_ = reinterpret_cast<FileHeader*>(head);
  header_->version = kFormatVersion;
  header_->identity = identity;
  // To a reader on another core, and whenever we are killed, the magic implies all of the above.
  std::atomic_ref(*reinterpret_cast<std::uint64_t*>(head)).store(std::bit_cast<std::uint64_t>(kFileMagic));
}

File::~File() {
  for (const Chunk& chunk : open_) unmap(chunk.header, kChunkSize);
  if (header_ != nullptr) unmap(header_, kHeadSize);
}

File::Chunk File::exchange(const Chunk& full, const ChunkSummary& summary) {
  if (header_ == nullptr) return {};
  const Unobtrusive unobtrusive;
  const std::lock_guard lock(mutex_);
  if (const auto old = std::ranges::find(open_, full.header, &Chunk::header); old != open_.end()) {
    seal(full.header, full.index, full.header->length);
    auto* trailer = reinterpret_cast<ChunkTrailer*>(reinterpret_cast<std::byte*>(full.header) + kChunkSize) - 1;
    trailer->summary = summary;
    std::atomic_ref(trailer->seal).store(seal_of(std::as_bytes(std::span(&summary, 1)), full.index));
    unmap(full.header, kChunkSize);
    open_.erase(old);
    filled_ += full.segment == last_.segment ? 1 : 0;
  }
  if (!limit_.take(kChunkSize)) {
    header_->size_limit = limit_.most;
    return {};
  }
  const Chunk chunk = map_next_chunk();
  if (chunk.header == nullptr) {
    header_->loss_errno = static_cast<std::uint32_t>(errno);
    limit_.add(-std::int64_t{kChunkSize});
    return {};
  }
  chunk.header->magic = kChunkMagic;
  if (chunk.index == 1) filled_ = 0;
  chunk.segment != 0 ? std::atomic_ref(header_->segments).store(segment_ = chunk.segment)
                     : std::atomic_ref(header_->chunks).store(chunk.index);
  return open_.emplace_back(last_ = chunk);
}

File::Chunk File::map_next_chunk() {
  Chunk chunk = last_;
  ++chunk.index;
  // A new segment makes every thread leave its chunk, so with many threads it waits until half the chunks are full.
  const bool is_full = filled_ >= std::max(segmenting_.most_chunks, last_.index / 2);
  if (const Nanoseconds now = host_now();
      segmenting_.most_chunks != 0 && (chunk.segment == 0 || is_full || now >= chunk.deadline)) {
    chunk = {.index = 1, .segment = last_.segment + 1};
    if (segmenting_.period != 0) chunk.deadline = now + segmenting_.period;
  }
  const auto open = [&](const std::string& path) {
    if (chunk.segment == 0) return Descriptor(path.c_str(), O_RDWR);
    // A folder that has lost the file is no longer this run's.
    if (chunk.index == 1 && access(path.c_str(), F_OK) != 0) return Descriptor(path.c_str(), O_RDWR);
    return Descriptor(segment_path(path, chunk.segment).c_str(),
                      O_RDWR | O_NOFOLLOW | (chunk.index == 1 ? O_CREAT : 0));
  };
  Descriptor file = open(path_);
  if (!file && errno == ENOENT) file = open(path_after_move_);
  const std::uint64_t offset = chunk_offset(chunk.segment, chunk.index);
  chunk.header = reinterpret_cast<ChunkHeader*>(reserve_and_map(file, offset, kChunkSize));
  if (chunk.header != nullptr) prefault(file, chunk.header, offset);
  return chunk;
}

void File::mark_exited() {
  if (header_ == nullptr) return;
  header_->ending = Ending::exited;
  const std::lock_guard lock(mutex_);
  for (const Chunk& chunk : open_) seal(chunk.header, chunk.index, settled_length(chunk.header));
}

void File::add_held_bytes(std::int64_t bytes) {
  if (header_ == nullptr) return;
  auto* held = reinterpret_cast<std::int64_t*>(reinterpret_cast<std::byte*>(header_) + kHeldBytesOffset);
  std::atomic_ref(*held).fetch_add(bytes, std::memory_order_relaxed);
}

void File::count_loss(Kind kind) {
  if (header_ == nullptr) return;
  std::atomic_ref(header_->lost_records).fetch_add(1, std::memory_order_relaxed);
  if (kind == Kind::command) std::atomic_ref(header_->lost_commands).fetch_add(1, std::memory_order_relaxed);
}

void Writer::adopt_thread(Id id) {
  constexpr std::size_t kThreadRecordBound = 64;
  thread_ = id;
  if (room_ >= kThreadRecordBound && !file_.is_outdated(chunk_, host_now())) {
    append_thread();
  } else {
    room_ = 0;  // The next record opens a chunk, and every chunk begins by naming its thread.
  }
}

bool Writer::open_chunk() {
  // Space or descriptors may come back, but asking for every record would slow the program down.
  constexpr unsigned kSkipsBetweenRetries = 4096;
  if (skips_before_retry_ > 0) {
    --skips_before_retry_;
    return false;
  }
  room_ = 0;
  ++chunks_opened_;
  chunk_ = file_.exchange(std::exchange(chunk_, {}), std::exchange(summary_, {}));
  if (chunk_.header == nullptr) {
    skips_before_retry_ = kSkipsBetweenRetries;
    return false;
  }
  room_ = kCapacity;
  time_ = 0;
  shortener_.begin_chunk();
  append_thread();
  return true;
}

void Writer::append_thread() {
  std::array<char, 17> name{};
  prctl(PR_GET_NAME, name.data());
  Thread record{.id = thread_, .tid = static_cast<Unsigned>(gettid()), .name = name.data()};
  append(host_now(), record);
}

}  // namespace kernlap::trace
