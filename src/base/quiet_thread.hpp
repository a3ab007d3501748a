#pragma once

#include <csignal>
#include <thread>

namespace kernlap {

/// Starts a thread that takes no signals, so that they go where they would have gone without it.
template <class Work>
std::thread quiet_thread(Work work) {
  struct AllBlocked {
    sigset_t before{};
    AllBlocked() {
      sigset_t all;
      sigfillset(&all);
      pthread_sigmask(SIG_SETMASK, &all, &before);
    }
    ~AllBlocked() { pthread_sigmask(SIG_SETMASK, &before, nullptr); }
  } const blocked;
  return std::thread(std::move(work));
}

}  // namespace kernlap
