#include "record/capture/lift/store.hpp"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/statvfs.h>

#include <cstring>

#include "base/descriptor.hpp"
#include "record/capture/memory.hpp"
#include "trace/captured/contents.hpp"

namespace kernlap::capture::lift {
namespace {

/// Left on the disk for the program and its trace.
constexpr std::size_t kSpareBytes = 64 << 20;

[[noreturn]] void fail_to_store(int error) {
  std::array<char, 128> buffer{};
  throw Skip(std::string("its files could not be written: ") + strerror_r(error, buffer.data(), buffer.size()));
}

std::string in_captures(std::string_view name) {
  const std::string trace = trace_destination().locate();
  if (trace.empty()) fail_to_store(errno);
  return trace + '/' + std::string(captured::kFolder) + '/' + std::string(name);
}

std::string in_drafts(const std::string& name) {
  return in_captures(std::string(captured::kDraftsFolder) + trace_destination().prefix + '/' + name);
}

void link_as_data(const std::string& draft, const std::string& name) {
  const std::string path = in_captures(std::string(captured::kDataFolder) + '/' + name);
  if (link(draft.c_str(), path.c_str()) != 0 && errno != EEXIST) fail_to_store(errno);
}

/// 0, or the error.
int reserve(const Descriptor& file, std::size_t bytes) {
  rlimit limit{};
  struct statvfs disk{};
  if (!file || fchmod(file.get(), S_IRUSR | S_IWUSR) != 0 || fstatvfs(file.get(), &disk) != 0) return errno;
  // Going past the limit would raise SIGXFSZ, which ends the program.
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes > limit.rlim_cur) return EFBIG;
  if (disk.f_blocks != 0 && disk.f_bavail * disk.f_frsize < bytes + kSpareBytes) return ENOSPC;
  int error = bytes > 0 ? EINTR : 0;
  while (error == EINTR) error = posix_fallocate(file.get(), 0, static_cast<off_t>(bytes));
  return error;
}

template <class Use>
void read_in_pieces(const std::string& path, std::size_t bytes, Use use) {
  const Descriptor file(path.c_str(), O_RDONLY);
  std::string piece(std::min<std::size_t>(bytes, 1 << 20), '\0');
  for (std::size_t offset = 0; offset < bytes; offset += piece.size()) {
    piece.resize(std::min(piece.size(), bytes - offset));
    if (pread(file.get(), piece.data(), piece.size(), static_cast<off_t>(offset)) != std::ssize(piece))
      fail_to_store(errno);
    use(piece);
  }
}

}  // namespace

Draft::Draft(std::size_t bytes) : bytes_(bytes) {
  static constinit std::atomic<std::uint64_t> count{0};
  path_ = in_drafts(std::to_string(getpid()) + '-' + std::to_string(host_now()) + '-' + std::to_string(++count));
  if (!trace_size_limit().take(bytes)) throw Skip("it does not fit in --max-size");
  if (const int error = reserve(Descriptor(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL), bytes)) {
    trace_size_limit().add(-static_cast<std::int64_t>(bytes));
    unlink(path_.c_str());
    fail_to_store(error);
  }
}

Draft::Draft(std::string_view contents) : Draft(contents.size()) {
  if (write(Descriptor(path_.c_str(), O_WRONLY).get(), contents.data(), contents.size()) != std::ssize(contents))
    fail_to_store(errno);
}

Draft::~Draft() {
  struct stat status{};
  const bool is_unused = stat(path_.c_str(), &status) == 0 && status.st_nlink == 1;
  if (is_unused) trace_size_limit().add(-static_cast<std::int64_t>(bytes_));
  unlink(path_.c_str());
}

std::span<char> Draft::map(std::size_t offset, std::size_t bytes) const {
  const std::size_t slack = offset % static_cast<std::size_t>(getpagesize());
  void* start = mmap(nullptr, bytes + slack, PROT_READ | PROT_WRITE, MAP_SHARED,
                     Descriptor(path_.c_str(), O_RDWR).get(), static_cast<off_t>(offset - slack));
  if (start == MAP_FAILED) fail_to_store(errno);
  return {static_cast<char*>(start) + slack, bytes};
}

void unmap(std::span<char> mapping) {
  const std::size_t slack = reinterpret_cast<std::uintptr_t>(mapping.data()) % static_cast<std::size_t>(getpagesize());
  munmap(mapping.data() - slack, mapping.size() + slack);
}

std::string Draft::publish() const {
  captured::Digest digest;
  read_in_pieces(path_, bytes_, [&](std::string_view piece) { digest.add(piece); });
  std::string name = digest.text() + ".bin";
  link_as_data(path_, name);
  return name;
}

void Draft::refuse_pointers() const {
  if (!svm_extent().empty()) read_in_pieces(path_, bytes_, refuse_pointers_in);
}

void refuse_pointers_in(std::string_view bytes) {
  const std::string_view range = svm_extent();
  for (const char* word = nullptr; !range.empty() && bytes.size() >= sizeof word; bytes.remove_prefix(sizeof word)) {
    std::memcpy(static_cast<void*>(&word), bytes.data(), sizeof word);
    if (word >= range.begin() && word < range.end() && !svm_block_at(word).empty())
      throw Skip("its data holds pointers, which would lead nowhere in a replay");
  }
}

std::string keep(std::string_view contents, std::string_view ending) {
  std::string name = captured::digest_of(contents) + std::string(ending);
  const std::string path = in_drafts(name);
  if (access(path.c_str(), F_OK) != 0 && rename(Draft(contents).path_.c_str(), path.c_str()) != 0) fail_to_store(errno);
  return name;
}

void write_capture(const std::string& name, const captured::Launch& launch) {
  for (const captured::Unit& unit : launch.program.units) {
    for (const captured::Code& code : unit.files) link_as_data(in_drafts(code.file), code.file);
  }
  if (rename(Draft(captured::to_text(launch)).path_.c_str(), in_captures(name).c_str()) != 0) fail_to_store(errno);
}

void remove_capture(const std::string& name) {
  guarded([&] { unlink(in_captures(name).c_str()); });
}

}  // namespace kernlap::capture::lift
