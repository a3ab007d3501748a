#include <poll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <termios.h>

#include <csignal>
#include <sstream>

#include "analyse/live/top_view.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "trace/folder.hpp"
#include "trace/live_trace.hpp"

namespace kernlap::cli {
namespace {

/// While it lives, keys come one by one and unseen, and the signals that would end us wait until it has gone.
class Keyboard {
 public:
  explicit Keyboard(bool reads_keys)
      : reads_keys_(reads_keys && tcgetpgrp(STDIN_FILENO) == getpgrp() && tcgetattr(STDIN_FILENO, &before_) == 0) {
    sigset_t held;
    sigemptyset(&held);
    for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGWINCH}) sigaddset(&held, signal);
    pthread_sigmask(SIG_BLOCK, &held, &old_mask_);
    signals_ = signalfd(-1, &held, SFD_CLOEXEC);
    termios own = before_;
    own.c_lflag &= ~tcflag_t{ICANON | ECHO};
    if (reads_keys_) tcsetattr(STDIN_FILENO, TCSANOW, &own);
  }
  Keyboard(const Keyboard&) = delete;
  Keyboard& operator=(const Keyboard&) = delete;
  ~Keyboard() {
    if (reads_keys_) tcsetattr(STDIN_FILENO, TCSANOW, &before_);
    close(signals_);
    pthread_sigmask(SIG_SETMASK, &old_mask_, nullptr);
  }

  /// False if the user wants to stop. Another key, or a change of size, ends the wait early.
  bool wait(Nanoseconds time) const {
    std::array<pollfd, 2> sources{{{signals_, POLLIN}, {reads_keys_ ? STDIN_FILENO : -1, POLLIN}}};
    const timespec limit{time / 1'000'000'000, time % 1'000'000'000};
    if (ppoll(sources.data(), sources.size(), &limit, nullptr) <= 0) return true;
    if (signalfd_siginfo signal{}; sources[0].revents != 0)
      return read(signals_, &signal, sizeof signal) > 0 && signal.ssi_signo == SIGWINCH;
    char key = 0;
    return read(STDIN_FILENO, &key, 1) == 1 && key != 'q' && key != 'Q';
  }

 private:
  termios before_{};
  const bool reads_keys_;
  sigset_t old_mask_{};
  int signals_ = -1;
};

/// Over the last one, without the lines that do not fit.
void paint(const std::string& text, std::size_t height) {
  std::string screen = "\x1b[H";
  std::istringstream lines(text);
  for (std::string line; height-- > 1 && std::getline(lines, line);) screen += "\x1b[K" + line + '\n';
  std::cout << screen << "\x1b[J";
}

}  // namespace

int top(const TopOptions& options) {
  constexpr std::size_t kLinesBesideRows = 16;
  constexpr std::size_t kRowsInAPipe = 20;
  const trace::LiveTrace refuses_others(options.trace);
  allow_many_files();
  const bool is_terminal = isatty(STDOUT_FILENO) != 0;
  const Keyboard keyboard(is_terminal);
  live::TopView view(options.trace);
  for (unsigned shown = 1;; ++shown) {
    const bool is_over = !trace::is_being_written(options.trace);
    winsize size{};
    const std::size_t height = ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > 0 ? size.ws_row : 24;
    std::ostringstream text;
    exporter::Terminal out = standard_output(text);
    if (is_over) out.paragraph("The program has ended.");
    view.print(out, is_terminal ? std::max(height, kLinesBesideRows + 4) - kLinesBesideRows : kRowsInAPipe);
    is_terminal ? paint(text.str(), height) : void(std::cout << (shown > 1 ? "\n" : "") << text.str());
    flush_output();
    if (is_over || shown == options.count || !keyboard.wait(options.interval)) return 0;
  }
}

}  // namespace kernlap::cli
