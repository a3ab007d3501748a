// How a trace shows that it is still being written. These locks belong to an open file, so the system drops them
// however their process ends, and a mapping keeps them after its descriptor has been closed. On a file system without
// locks they do nothing.
#pragma once

#include <cstdint>

#include "base/descriptor.hpp"

namespace kernlap::trace {

/// The byte of a file that each kind of lock is on.
enum class Lock : std::uint8_t { editing_manifest = 0, in_use = 1 };

inline struct flock lock_request(Lock lock, short type) {
  return {.l_type = type, .l_whence = SEEK_SET, .l_start = static_cast<off_t>(lock), .l_len = 1};
}

inline void mark_in_use(const Descriptor& file) {
  struct flock request = lock_request(Lock::in_use, F_RDLCK);
  fcntl(file.get(), F_OFD_SETLK, &request);
}

inline bool is_in_use(const Descriptor& file) {
  struct flock request = lock_request(Lock::in_use, F_WRLCK);
  return fcntl(file.get(), F_OFD_GETLK, &request) == 0 && request.l_type != F_UNLCK;
}

/// Keeps other runs from reading or changing a manifest that is half written.
class ManifestLock {
 public:
  explicit ManifestLock(const Descriptor& manifest) : number_(manifest.get()) { set(F_WRLCK); }
  ManifestLock(const ManifestLock&) = delete;
  ManifestLock& operator=(const ManifestLock&) = delete;
  ~ManifestLock() { set(F_UNLCK); }

 private:
  void set(short type) const {
    struct flock request = lock_request(Lock::editing_manifest, type);
    fcntl(number_, F_OFD_SETLKW, &request);
  }

  int number_;
};

}  // namespace kernlap::trace
