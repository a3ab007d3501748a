#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <utility>

namespace kernlap {

/// While it lives, no newly opened file gets the number of a closed standard input, output or error, and so none can
/// get what was meant for those. It fills them with descriptors on which reading and writing fail as on closed ones.
class StandardDescriptorGuard {
 public:
  StandardDescriptorGuard() {
    for (int number = 0; number < kCount; ++number) {
      if (fcntl(number, F_GETFD) < 0) stand_ins_[number] = open("/", O_PATH | O_CLOEXEC);
    }
  }
  StandardDescriptorGuard(const StandardDescriptorGuard&) = delete;
  StandardDescriptorGuard& operator=(const StandardDescriptorGuard&) = delete;
  ~StandardDescriptorGuard() {
    const int error = errno;
    for (const int number : stand_ins_) {
      // Another thread may have put a file of its own there, with dup2.
      if (number >= 0 && (fcntl(number, F_GETFL) & O_PATH) != 0) close(number);
    }
    errno = error;
  }

 private:
  static constexpr int kCount = 3;
  std::array<int, kCount> stand_ins_{-1, -1, -1};
};

/// Owns an open file, which children do not inherit, and which never has a standard descriptor's number. After a
/// failure it tests false, and errno has the cause.
class Descriptor {
 public:
  Descriptor(const char* path, int flags) {
    const StandardDescriptorGuard guard;
    number_ = open(path, flags | O_CLOEXEC, 0666);
  }
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  explicit operator bool() const { return number_ >= 0; }
  int get() const { return number_; }

 private:
  int number_;
};

/// Whether `path` exists, and is a link or another user's. In a shared folder, either could have been planted.
inline bool is_foreign(const char* path) {
  struct stat status{};
  return lstat(path, &status) == 0 && (S_ISLNK(status.st_mode) || status.st_uid != geteuid());
}

}  // namespace kernlap
