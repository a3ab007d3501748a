#include "record/capture/stacks.hpp"

#include "base/unobtrusive.hpp"
#include "record/capture/loaded_code.hpp"
#include "record/capture/recorder.hpp"
#include "record/capture/settings.hpp"
#include "trace/environment.hpp"

namespace kernlap::capture {

using unwind::Address;
using unwind::Memory;
using unwind::Region;

/// A writer's part in recording stacks.
struct StackRecorder {
  explicit StackRecorder(trace::Writer& writer) : table(writer, process_local<unwind::StackIds>()) {}

  unwind::StackTable table;
  LoadedCode code{table};
  unwind::NativeStack native;
  unwind::PythonStack python;
};

namespace {

/// None of these functions needs the GIL.
struct Python {
  unwind::Interpreter interpreter;
  void* (*state_of_this_thread)() = nullptr;
  int (*is_finalizing)() = nullptr;
  const char* list_of_threads = nullptr;
};
constinit Python python;

template <class Target>
bool find_symbol(Target*& pointer, const char* name) {
  pointer = reinterpret_cast<Target*>(dlsym(RTLD_DEFAULT, name));
  if (pointer == nullptr) dlerror();  // NOLINT(concurrency-mt-unsafe): glibc's is for each thread.
  return pointer != nullptr;
}

Region stack_of_this_thread() {
  const Unobtrusive unobtrusive;
  const StandardDescriptorGuard guard;  // For the main thread, glibc opens a file.
  pthread_attr_t attributes;
  void* lowest = nullptr;
  std::size_t size = 0;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return Region::own(1, 1);
  pthread_attr_getstack(&attributes, &lowest, &size);
  pthread_attr_destroy(&attributes);
  return Region::own(reinterpret_cast<Address>(lowest), reinterpret_cast<Address>(lowest) + size);
}

void list_for_sampling(Address state) {
  constexpr Address kSearched = 224;  // Every version's PyThreadState is larger, and has the thread's id before that.
  const Unobtrusive unobtrusive;
  unwind::PythonThread thread{getpid(), gettid(), python.interpreter, state, state, pthread_self()};
  while (thread.owner_field < state + kSearched && *reinterpret_cast<Address*>(thread.owner_field) != thread.owner)
    thread.owner_field += sizeof(Address);
  std::ignore = write(Descriptor(python.list_of_threads, O_WRONLY | O_APPEND).get(), &thread, sizeof thread);
}

void walk_python(StackRecorder& recorder, ThreadState& thread) {
  const auto state = reinterpret_cast<Address>(python.state_of_this_thread());
  // Only this thread changes its frames. But a signal may have caught it doing so, and an interpreter that is ending
  // frees those of its daemon threads.
  const bool is_settled = !recorder.native.was_interrupted && python.is_finalizing() == 0;
  recorder.python.walk(python.interpreter, state,
                       is_settled ? Memory{Region::own(4096, ~Address{0})} : Memory{.pid = getpid()});
  if (state != 0 && is_settled && !std::exchange(thread.stack.is_listed, true)) list_for_sampling(state);
}

[[gnu::always_inline]] inline unwind::Registers registers_here() {
  unwind::Registers registers;
#if defined(__x86_64__)
  asm volatile("mov %%rbp, %2; mov %%rsp, %1; lea 0(%%rip), %0"
               : "=r"(registers.pc), "=r"(registers.sp), "=r"(registers.fp));
#elif defined(__aarch64__)
  asm volatile("mov %2, x29; mov %1, sp; adr %0, ." : "=r"(registers.pc), "=r"(registers.sp), "=r"(registers.fp));
#endif
  return registers;
}

[[gnu::noinline]] trace::Id record_stack(StackRecorder& recorder, ThreadState& thread) {
  if (thread.stack.bounds.end == 0) thread.stack = {stack_of_this_thread(), getpid(), true};
  const unwind::Registers registers = registers_here();
  // A fiber has a stack of its own, whose end is not known.
  const Memory memory{
      Region::own(registers.sp, thread.stack.bounds.holds(registers.sp, 1) ? thread.stack.bounds.end : 0),
      thread.stack.pid};
  recorder.code.begin_walk();
  recorder.native.walk(registers, memory, [&](Address pc) -> const auto& { return recorder.code.find(pc); });
  if (python.interpreter.minor_version != 0) walk_python(recorder, thread);
  return recorder.table.id_of(recorder.native, recorder.python);
}

}  // namespace

std::string start_stacks() {
  const char* list = setting(trace::kStacksVariable);
  if (list == nullptr || *list == '\0') return {};
  python.list_of_threads = strdup(list);
  std::string warning;
  const char* (*version_of_python)() = nullptr;
  if (void* code_type = nullptr; find_symbol(version_of_python, "Py_GetVersion")) {
    const std::string_view version = version_of_python();
    const int minor = unwind::Interpreter::known_minor_version(version);
    if (minor != 0 && find_symbol(code_type, "PyCode_Type") &&
        find_symbol(python.state_of_this_thread, "PyGILState_GetThisThreadState") &&
        (find_symbol(python.is_finalizing, "Py_IsFinalizing") ||
         find_symbol(python.is_finalizing, "_Py_IsFinalizing"))) {
      python.interpreter = {minor, reinterpret_cast<Address>(code_type)};
    } else {
      warning = "Stacks have native frames only, because kernlap cannot read those of Python " +
                std::string(version.substr(0, version.find(" ("))) + ". It reads CPython 3.10 to 3.14, with the GIL.\n";
    }
  }
  records_stacks = true;
  return warning;
}

trace::Id current_stack(ThreadState& thread) noexcept {
  // A signal handler may call OpenCL while its thread is in here.
  if (thread.stack.is_walking || !is_in_window(host_now())) return 0;
  ThreadWriter* writer = thread.writer != nullptr ? thread.writer : acquire_writer();
  if (writer == nullptr) return 0;
  thread.stack.is_walking = true;
  trace::Id id = 0;
  guarded([&] {
    if (writer->stacks == nullptr) writer->stacks = new StackRecorder(*writer);
    id = record_stack(*writer->stacks, thread);
  });
  thread.stack.is_walking = false;
  return id;
}

}  // namespace kernlap::capture
