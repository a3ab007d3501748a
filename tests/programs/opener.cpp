// A program that is not linked with OpenCL. Each argument is a step:
//   loader=PATH   open a loader, launch 3 kernels through dlsym or its loadOpenCLPointer, and close it
//   plugin=PATH   the same through a library that is linked with a loader
//   probe         print what dlsym finds in the global scope
#include <dlfcn.h>

#include <iostream>
#include <string>

#include "record/capture/entry_points.hpp"
#include "three_launches.hpp"

int main(int argc, char** argv) {
  for (int i = 1; i < argc; ++i) {
    const std::string step = argv[i];
    if (step == "probe") {
      for (void* handle : {static_cast<void*>(RTLD_DEFAULT), dlopen(nullptr, RTLD_NOW)}) {
        // NOLINTNEXTLINE(concurrency-mt-unsafe): there is one thread.
        std::cout << (dlsym(handle, "clGetPlatformIDs") != nullptr) << (dlerror() != nullptr);
      }
      // From here, the next definition is the one that the program itself would call.
      std::cout << (dlsym(RTLD_NEXT, "dlsym") == dlsym(RTLD_DEFAULT, "dlsym")) << '\n';
      continue;
    }
    void* library = dlopen(step.substr(step.find('=') + 1).c_str(), RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) return 4;
    if (step.starts_with("plugin=")) {
      reinterpret_cast<void (*)()>(dlsym(library, "run_plugin"))();
    } else {
      cl_icd_dispatch table{};
      const auto directory = reinterpret_cast<void* (*)(const char*)>(dlsym(library, "loadOpenCLPointer"));
      const auto find = [&](const char* name) { return directory != nullptr ? directory(name) : dlsym(library, name); };
#define KERNLAP_LOOK_UP(name, arity) table.name = reinterpret_cast<decltype(table.name)>(find(#name));
      KERNLAP_CORE_ENTRY_POINTS(KERNLAP_LOOK_UP)
      three_launches(table);
    }
    dlclose(library);
  }
}
