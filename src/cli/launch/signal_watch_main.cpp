// The helper of SignalWatch. It reads a signal's number, and answers whether it has received that signal too.
#include <unistd.h>

#include <csignal>

int main() {
  // A service manager signals each process in turn, and `timeout` signals its child before the group.
  constexpr timespec kPatience{.tv_nsec = 20'000'000};
  for (char signal = 0; read(STDIN_FILENO, &signal, 1) == 1;) {
    sigset_t wanted{};
    sigemptyset(&wanted);
    sigaddset(&wanted, signal);
    const char answer = sigtimedwait(&wanted, nullptr, &kPatience) == signal ? 1 : 0;
    if (write(STDIN_FILENO, &answer, 1) != 1) break;
  }
}
