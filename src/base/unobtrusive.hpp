#pragma once

#include <pthread.h>

#include <cerrno>

namespace kernlap {

/// Keeps our system calls from changing the thread's errno, or from acting on a pthread_cancel.
class Unobtrusive {
 public:
  Unobtrusive() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_); }
  Unobtrusive(const Unobtrusive&) = delete;
  Unobtrusive& operator=(const Unobtrusive&) = delete;
  ~Unobtrusive() {
    pthread_setcancelstate(cancel_state_, nullptr);
    errno = errno_;
  }

 private:
  int errno_ = errno;
  int cancel_state_ = 0;
};

}  // namespace kernlap
