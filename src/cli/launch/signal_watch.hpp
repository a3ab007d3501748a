// A signal that is sent to a whole process group reaches the program without our help, and passing it on would deliver
// it twice. Nothing in a signal says how it was sent. So a helper process waits in our group, and is asked whether it
// got the signal too.
#pragma once

#include <sys/types.h>

namespace kernlap::cli {

inline constexpr const char* kSignalWatchProgram = "signal-watch";

class SignalWatch {
 public:
  /// The signals to ask about must be blocked, because the helper inherits that.
  SignalWatch();
  SignalWatch(const SignalWatch&) = delete;
  SignalWatch& operator=(const SignalWatch&) = delete;
  ~SignalWatch();

  /// Call it once for each signal received. False if there is no helper.
  bool reached_group(int signal) const;

 private:
  pid_t helper_ = 0;
  int socket_ = -1;
};

}  // namespace kernlap::cli
