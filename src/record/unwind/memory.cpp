#include "record/unwind/memory.hpp"

#include <sys/uio.h>

#include <cerrno>

namespace kernlap::unwind {

bool Memory::read_through_system(Address address, void* out, std::size_t size) const {
  if (pid == 0) return false;
  const int error = errno;
  const iovec local{out, size};
  const iovec remote{reinterpret_cast<void*>(address), size};
  const bool is_whole = process_vm_readv(pid, &local, 1, &remote, 1, 0) == static_cast<ssize_t>(size);
  errno = error;
  return is_whole;
}

}  // namespace kernlap::unwind
