// daemon STEP...: does what a service does before its first OpenCL call, and then makes one.
//
//   clearenv   setuid   stderr=FILE (puts a file of its own on descriptor 2)
#include <CL/cl.h>
#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <string_view>

// NOLINTBEGIN(concurrency-mt-unsafe): it has one thread.
int main(int argc, char** argv) {
  for (int index = 1; index < argc; ++index) {
    const std::string_view step = argv[index];
    if (step == "clearenv") {
      const char* driver = std::getenv("OCL_ICD_VENDORS");
      clearenv();
      setenv("OCL_ICD_VENDORS", driver, 1);
    }
    if (step == "setuid" && setuid(65534) != 0) return 1;
    if (step.starts_with("stderr=")) dup2(open(step.substr(7).data(), O_WRONLY | O_CREAT, 0600), STDERR_FILENO);
  }
  cl_uint platforms = 0;
  clGetPlatformIDs(0, nullptr, &platforms);
}
// NOLINTEND(concurrency-mt-unsafe)
