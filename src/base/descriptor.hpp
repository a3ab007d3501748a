#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace kernlap {

/// Owns an open file, which children do not inherit. After a failure it tests false, and errno has the cause.
class Descriptor {
 public:
  Descriptor(const char* path, int flags) : number_(open(path, flags | O_CLOEXEC, 0666)) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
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
