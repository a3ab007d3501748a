// annotated STEP...: finds collectors as NVTX's headers and ITT's static part do, and then takes the steps.
//
//   push=NAME  wide  pop      NVTX's stack             dpush=NAME  dpop   in a domain, with a registered string
//   start=NAME  end=NAME      NVTX's overlapping ranges
//   task=NAME  name=NAME  done   ITT                   opencv=FUNCTION  layer=NAME  return   ITT, as OpenCV uses it
//   early=NAME  stamped  other=NAME   ITT: a task in a domain made before the collector was loaded, a task with its own
//                                     timestamp, and a name for a task that is not the innermost
//   off=NAME                  ITT: a task in a domain that was switched off before the collector was loaded
//   payload  popload          NVTX's payload extension   resume   kernlap::start_tracing
//   scope=NAME  close         kernlap::Scope           launch   a kernel of 1,000 ns
//   keep  replay              put that kernel into a command buffer; enqueue the buffer
//   thread:STEP               on a new thread          fork     a child takes the remaining steps too
//   keys=N                    N stays in a kernlap::Scope, each of which adds a key to it
//   count=N                   N ranges "step I", each around "conv1", on each of two threads
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <deque>
#include <iostream>
#include <optional>
#include <thread>

#include "kernlap/scope.hpp"
#include "kernlap/tracing.hpp"
#include "session.hpp"

namespace {

using Function = void (*)();

template <class Result = void, class... Arguments>
Result call(Function function, Arguments... arguments) {
  return function != nullptr ? reinterpret_cast<Result (*)(Arguments...)>(function)(arguments...) : Result();
}

Function entry_of_collector(const char* variable, const char* name) {
  const char* path = secure_getenv(variable);
  void* library = path != nullptr ? dlopen(path, RTLD_LAZY) : nullptr;
  return library != nullptr ? reinterpret_cast<Function>(dlsym(library, name)) : nullptr;
}

std::array<std::array<Function, 16>, 6> nvtx;

int get_module(int module, Function*** table, unsigned* count) {
  static std::array<std::array<Function*, 16>, 6> slots;
  for (std::size_t slot = 1; slot < 16; ++slot) slots[module][slot] = &nvtx[module][slot];
  *table = slots[module].data();
  *count = 15;
  return 1;
}

const void* get_export_table(std::uint32_t /*id*/) {
  static const std::pair table{std::size_t{16}, &get_module};
  return &table;
}

struct Attributes {
  std::uint16_t version = 3;
  std::uint16_t size = 48;
  std::array<std::uint32_t, 7> unused{};
  std::int32_t registered = 3;
  const void* message = nullptr;
};

struct IttEntry {
  const char* name;
  Function* pointer;
  std::array<void*, 3> unused{};
};

using IttId = std::array<std::uint64_t, 3>;

struct Program {
  Program() {
    call<int>(entry_of_collector("NVTX_INJECTION64_PATH", "InitializeInjectionNvtx2"), &get_export_table);
    const std::array<std::uintptr_t, 3> segment{0, payloads.size(), reinterpret_cast<std::uintptr_t>(payloads.data())};
    const std::array<std::uintptr_t, 3> extension{std::uintptr_t{2} << 32, 1,
                                                  reinterpret_cast<std::uintptr_t>(&segment)};
    call<int>(entry_of_collector("NVTX_INJECTION64_PATH", "InitializeInjectionNvtxExtension"), &extension);
    std::array<IttEntry, 7> entries{{{"__itt_domain_create", &make_domain},
                                     {"__itt_string_handle_create", &make_string},
                                     {"__itt_task_begin", &task_begin},
                                     {"__itt_task_begin_ex", &stamped_begin},
                                     {"__itt_task_end", &task_end},
                                     {"__itt_metadata_str_add", &add_text}}};
    std::array<void*, 24> global{};
    global[10 + sizeof(pthread_mutex_t) / sizeof(void*)] = entries.data();
    global[13 + sizeof(pthread_mutex_t) / sizeof(void*)] = static_cast<void*>(early_domain.data());
    for (int copy = 0; copy < 2; ++copy)
      call(entry_of_collector("INTEL_LIBITTNOTIFY64", "__itt_api_init"), global.data(), -1);
  }

  void take(const std::string& step) {
    if (step.starts_with("thread:")) return std::thread([&] { take(step.substr(7)); }).join();
    const std::string verb = step.substr(0, step.find('='));
    const std::string text = step.substr(step.find('=') + 1);
    const char* name = text.c_str();
    const bool is_opencv = verb == "opencv" || verb == "layer" || verb == "return";
    void* domain = call<void*>(nvtx[5][12], "library");
    void* itt_domain = call<void*>(make_domain, is_opencv ? "OpenCVTrace" : "engine");
    if (verb == "push") call<int>(nvtx[1][9], name);
    if (verb == "wide") call<int>(nvtx[1][10], L"w\u00e9\u4e16\U0001f600");
    if (verb == "pop") call<int>(nvtx[1][11]);
    if (verb == "dpush") {
      const Attributes attributes{.message = call<void*>(nvtx[5][10], domain, name)};
      call<int>(nvtx[5][4], domain, &attributes);
    }
    if (verb == "dpop") call<int>(nvtx[5][5], domain);
    if (verb == "start") ids[text] = call<std::uint64_t>(nvtx[1][5], name);
    if (verb == "end") call(nvtx[1][7], ids[text]);
    if (verb == "task" || verb == "opencv")
      call(task_begin, itt_domain, IttId{}, IttId{}, call<void*>(make_string, name));
    if (verb == "name" || verb == "layer")
      call(add_text, itt_domain, IttId{}, call<void*>(make_string, "name"), name, text.size());
    if (verb == "done" || verb == "return") call(task_end, itt_domain);
    if (verb == "early") call(task_begin, early_domain.data(), IttId{}, IttId{}, call<void*>(make_string, name));
    if (verb == "off" && switched_off_domain[0] != nullptr)
      call(task_begin, switched_off_domain.data(), IttId{}, IttId{}, call<void*>(make_string, name));
    if (verb == "stamped") call(stamped_begin, itt_domain);
    if (verb == "other") call(add_text, itt_domain, IttId{7}, call<void*>(make_string, "name"), name, text.size());
    if (verb == "payload" && call<std::uint8_t>(payloads[7], domain) != 0) call<int>(payloads[3], domain);
    if (verb == "popload") call<int>(payloads[4], domain);
    if (verb == "resume") kernlap::start_tracing();
    if (verb == "scope") scopes.emplace_back(text);
    for (int key = verb == "keys" ? std::stoi(text) : 0; key > 0; --key)
      kernlap::Scope("noted").set("key" + std::to_string(key), "value");
    if (verb == "close") scopes.pop_back();
    if (verb == "launch") launch();
    if (verb == "keep") keep();
    if (verb == "replay") replay();
    if (verb == "fork" && fork() > 0) wait(nullptr);
    if (verb == "count") {
      const std::jthread other(count, std::stoi(text));
      count(std::stoi(text));
    }
  }

  static void count(int steps) {
    for (int step = 0; step < steps; ++step) {
      call<int>(nvtx[1][9], ("step " + std::to_string(step)).c_str());
      call<int>(nvtx[1][9], "conv1");
      call<int>(nvtx[1][11]);
      call<int>(nvtx[1][11]);
    }
  }

  void start() {
    if (!session) kernel = session.emplace(std::vector<std::string>()).make_kernel("work");
  }

  void launch() {
    start();
    kernlap::scenario::launch(session->queue, kernel);
    clFinish(session->queue);
  }

  Function extension(const char* name) const { return session->extension<Function>(name); }

  void keep() {
    start();
    if (buffer == nullptr)
      buffer = call<void*>(extension("clCreateCommandBufferKHR"), 1U, &session->queue, nullptr, nullptr);
    const std::size_t size = 8;
    call<cl_int>(extension("clCommandNDRangeKernelKHR"), buffer, nullptr, nullptr, kernel, 1U, nullptr, &size, nullptr,
                 0U, nullptr, nullptr, nullptr);
  }

  void replay() const {
    call<cl_int>(extension("clEnqueueCommandBufferKHR"), 0U, nullptr, buffer, 0U, nullptr, nullptr);
    clFinish(session->queue);
  }

  Function make_domain = nullptr, make_string = nullptr, task_begin = nullptr, task_end = nullptr, add_text = nullptr;
  Function stamped_begin = nullptr;
  // The first word is not 0 if the domain is on, and the last links them.
  std::array<const void*, 6> switched_off_domain{nullptr, "detail"};
  std::array<const void*, 6> early_domain{reinterpret_cast<void*>(1), "engine", {}, {}, {}, &switched_off_domain};
  std::array<Function, 8> payloads{};
  std::map<std::string, std::uint64_t> ids;
  std::deque<kernlap::Scope> scopes;
  std::optional<kernlap::scenario::Session> session;
  cl_kernel kernel = nullptr;
  void* buffer = nullptr;
};

}  // namespace

int main(int argc, char** argv) try {
  Program program;
  for (int i = 1; i < argc; ++i) program.take(argv[i]);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
