#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstring>
#include <thread>
#include <utility>

#include "sites.hpp"

namespace kernlap::scenario {
namespace {

cl_command_queue the_queue = nullptr;
cl_kernel the_kernel = nullptr;

[[gnu::noinline]] void launch_one() {
  check(clEnqueueTask(the_queue, the_kernel, 0, nullptr, nullptr));  // at: odd
}

[[gnu::noinline]] void descend(long depth) {
  depth > 0 ? descend(depth - 1) : launch_one();
  asm volatile("");  // Or the call would be a jump.
}

[[gnu::noinline]] void launch_with_return_address(void* wrong) {
  void* volatile* slot = static_cast<void**>(__builtin_frame_address(0)) + 1;
  void* const right = *slot;
  *slot = wrong;
  launch_one();
  *slot = right;
}

void smashed(Session& /*session*/) {
  static int data = 1;
  for (void* wrong :
       {static_cast<void*>(nullptr), reinterpret_cast<void*>(0x4141414141414141), static_cast<void*>(&data)})
    launch_with_return_address(wrong);
}

void on_fiber(Session& /*session*/) {
  std::vector<char> stack(1 << 20);
  ucontext_t caller;
  ucontext_t fiber;
  getcontext(&fiber);
  fiber.uc_stack = {.ss_sp = stack.data(), .ss_size = stack.size()};
  fiber.uc_link = &caller;
  makecontext(&fiber, [] { descend(2); }, 0);
  swapcontext(&caller, &fiber);
}

[[gnu::noinline]] void in_signal_handler(Session& /*session*/) {
  static std::array<char, 1 << 20> stack;
  const stack_t alternate{.ss_sp = stack.data(), .ss_size = stack.size()};
  sigaltstack(&alternate, nullptr);
  struct sigaction action{};
  action.sa_handler = [](int) { descend(0); };
  for (const int flags : {0, int{SA_ONSTACK}}) {
    action.sa_flags = flags;
    sigaction(SIGUSR1, &action, nullptr);
    check(std::raise(SIGUSR1));  // at: raise
  }
}

void in_callback(Session& session) {
  cl_event gate = session.make_user_event();
  check(clSetEventCallback(gate, CL_COMPLETE, [](cl_event, cl_int, void*) { descend(0); }, nullptr));
  check(clSetUserEventStatus(gate, CL_COMPLETE));  // at: set
}

void from_generated_code(Session& /*session*/) {
#ifdef __aarch64__
  constexpr std::array<std::uint32_t, 4> kCallArgument{0xa9bf7bfd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0};
#else
  constexpr std::array<std::uint8_t, 5> kCallArgument{0x50, 0xff, 0xd7, 0x58, 0xc3};  // push; call rdi; pop; ret
#endif
  auto* code =
      static_cast<char*>(mmap(nullptr, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  std::memcpy(code + 64, kCallArgument.data(), sizeof kCallArgument);
  __builtin___clear_cache(code, code + 4096);
  reinterpret_cast<void (*)(void (*)())>(code + 64)(launch_one);
}

void from_plugins(Session& session) {
  for (const std::string& path : session.arguments) {
    void* plugin = dlopen(path.c_str(), RTLD_NOW);
    check(reinterpret_cast<int (*)(cl_command_queue, cl_kernel)>(dlsym(plugin, "run_plugin"))(the_queue, the_kernel));
    dlclose(plugin);
  }
}

void around_fork(Session& /*session*/) {
  descend(0);
  const pid_t child = fork();
  descend(0);
  if (child == 0) _exit(0);
  waitpid(child, nullptr, 0);
}

void on_threads(Session& /*session*/) {
  for (int round = 0; round < 3; ++round) {
    std::array<std::jthread, 4> threads;
    for (std::jthread& thread : threads) thread = std::jthread(descend, round);
  }
}

}  // namespace

Scenarios odd_stack_scenarios() {
  Scenarios scenarios{{"deep", [](Session& session) { descend(session.number(0)); }},
                      {"smashed", smashed},
                      {"fiber", on_fiber},
                      {"signal", in_signal_handler},
                      {"callback", in_callback},
                      {"generated", from_generated_code},
                      {"plugins", from_plugins},
                      {"fork", around_fork},
                      {"threads", on_threads}};
  for (auto& [name, scenario] : scenarios) {
    scenario = [inner = scenario](Session& session) {
      the_queue = session.queue;
      the_kernel = session.make_kernel("work");
      inner(session);
      check(clFinish(the_queue));
      std::puts("done");
    };
  }
  return scenarios;
}

}  // namespace kernlap::scenario
