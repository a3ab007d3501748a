// kernlap._runtime: the C API, and the recorder's excerpts. OpenCL's handles cross as integers, as pyopencl gives them.
#include <CL/cl.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <nanobind/stl/tuple.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <chrono>
#include <deque>
#include <thread>

#include "base/query.hpp"
#include "kernlap/kernlap.h"
#include "python/interpreter.hpp"
#include "record/attach/loaded_object.hpp"
#include "record/capture/library_interface.hpp"

namespace kernlap::python {
namespace {

using Pairs = std::vector<std::pair<std::string, std::string>>;
using Sizes = std::vector<std::int64_t>;
/// A name, a type, a shape, and either an array or a buffer's handle.
using Given = std::tuple<std::string, std::string, Sizes, nb::handle>;

template <class Result>
Result checked(Result result) {
  if constexpr (std::is_pointer_v<Result>) {
    if (result != nullptr) return result;
  } else {
    if (result != KERNLAP_ERROR && result != KERNLAP_FAILED) return result;
  }
  throw Error(kernlap_last_error());
}

template <class Handle>
Handle handle_from(std::uintptr_t number) {
  return reinterpret_cast<Handle>(number);  // NOLINT(performance-no-int-to-ptr)
}

std::uintptr_t number_of(const void* handle) { return reinterpret_cast<std::uintptr_t>(handle); }

/// The child of a fork leaves the driver's objects alone.
template <class Object, void (*kRelease)(Object*)>
class Owned {
 public:
  explicit Owned(Object* object) : object_(checked(object)) {}
  Owned(Owned&& other) noexcept : object_(std::exchange(other.object_, nullptr)), maker_(other.maker_) {}
  ~Owned() {
    if (object_ != nullptr && getpid() == maker_) kRelease(object_);
  }

  Object* get() const {
    if (getpid() != maker_)
      throw Error(
          "this was made before the process was forked, and OpenCL's drivers do not survive that. Start workers "
          "afresh, as multiprocessing's 'spawn' does");
    return object_;
  }

 private:
  Object* object_;
  pid_t maker_ = getpid();
};
using Event = Owned<kernlap_event, kernlap_event_release>;
using Network = Owned<kernlap_network, kernlap_network_release>;
using Run = Owned<kernlap_run, kernlap_run_release>;

/// An array's memory, which stays where it is meanwhile.
struct View : Py_buffer {
  View(nb::handle array, int flags) : Py_buffer{} {
    if (PyObject_GetBuffer(array.ptr(), this, flags) != 0) throw nb::python_error();
  }
  View(const View&) = delete;
  View& operator=(const View&) = delete;
  ~View() { PyBuffer_Release(this); }
};

template <class Action>
auto released(Action action) {
  const WithoutGil no_gil;
  return action();
}

/// False if the time ran out. Asking again and again at first costs a core, and saves waking two threads.
bool wait_for(const Event& event, double seconds, bool spins) {
  using Clock = std::chrono::steady_clock;
  constexpr double kSpin = 10e-3;
  constexpr double kSlice = 0.05;
  {
    WithoutGil no_gil;
    const kernlap_event* awaited = event.get();
    const Clock::time_point begin = Clock::now();
    for (double waited = 0;; waited = std::chrono::duration<double>(Clock::now() - begin).count()) {
      const double slice = spins && waited < kSpin ? 0 : std::clamp(seconds - waited, 0.0, kSlice);
      if (checked(kernlap_event_wait_for(awaited, static_cast<std::int64_t>(slice * 1e9))) == KERNLAP_OK) return true;
      if (waited >= seconds) return false;
      if (slice > 0 && no_gil.is_interrupted()) break;
    }
  }
  throw nb::python_error();
}

/// A descriptor, for the caller to close, that becomes readable when the event is done. No thread of ours needs the
/// GIL.
int descriptor_for(const Event& event) {
  const kernlap_event* awaited = event.get();
  const int own = eventfd(0, EFD_CLOEXEC);
  const int theirs = fcntl(own, F_DUPFD_CLOEXEC, 0);
  if (theirs < 0) {
    close(own);
    throw Error("there are too many open files to await another event");
  }
  const auto signal = [](kernlap_status, void* data) {
    const auto descriptor = static_cast<int>(number_of(data));
    eventfd_write(descriptor, 1);
    close(descriptor);
  };
  checked(kernlap_event_on_done(awaited, signal, handle_from<void*>(own)));
  return theirs;
}

void define_events(nb::module_& module) {
  nb::class_<Event>(module, "Event")
      .def_static("create", [] { return Event(kernlap_event_create()); })
      .def_static("from_opencl",
                  [](std::uintptr_t event) { return Event(kernlap_event_from_opencl(handle_from<cl_event>(event))); })
      .def_static("when_all",
                  [](const std::vector<const Event*>& events) {
                    std::vector<kernlap_event*> members(events.size());
                    std::ranges::transform(events, members.begin(), &Event::get);
                    return Event(kernlap_event_when_all(members.data(), members.size()));
                  })
      .def("set", [](const Event& event) { released([&] { return checked(kernlap_event_set(event.get())); }); })
      .def("fail",
           [](const Event& event, const char* reason) {
             released([&] { return checked(kernlap_event_fail(event.get(), reason)); });
           })
      .def("state",
           [](const Event& event) {
             const kernlap_status status = released([&] { return kernlap_event_wait_for(event.get(), 0); });
             return status == KERNLAP_FAILED ? "failed" : checked(status) == KERNLAP_OK ? "complete" : "pending";
           })
      .def("wait", wait_for)
      .def("descriptor", descriptor_for)
      .def("interval",
           [](const Event& event, int kind) {
             std::int64_t time = 0;
             const kernlap_status status =
                 checked(kernlap_event_interval(event.get(), static_cast<kernlap_interval>(kind), &time));
             return status == KERNLAP_OK ? std::optional(time) : std::nullopt;
           })
      .def("to_opencl", [](const Event& event, std::uintptr_t context) {
        return number_of(checked(kernlap_event_to_opencl(event.get(), handle_from<cl_context>(context))));
      });
}

Network load_network(const nb::bytes& path, const Pairs& pairs, std::uintptr_t context, std::uintptr_t device) {
  const std::string file = string_of(path);
  std::vector<kernlap_option> options(pairs.size());
  std::ranges::transform(pairs, options.begin(),
                         [](const auto& pair) { return kernlap_option{pair.first.c_str(), pair.second.c_str()}; });
  const WithoutGil no_gil;
  return Network(context == 0
                     ? kernlap_network_load(file.c_str(), options.data(), options.size())
                     : kernlap_network_load_on(file.c_str(), handle_from<cl_context>(context),
                                               handle_from<cl_device_id>(device), options.data(), options.size()));
}

Run start_run(const Network& network, const std::vector<Given>& inputs, const Event* after) {
  std::deque<View> views;
  std::vector<kernlap_tensor> tensors;
  tensors.reserve(inputs.size());
  for (const auto& [name, type, shape, memory] : inputs) {
    kernlap_tensor& tensor =
        tensors.emplace_back(kernlap_tensor{name.c_str(), type.c_str(), std::ssize(shape), shape.data()});
    nb::isinstance<nb::int_>(memory) ? void(tensor.buffer = handle_from<cl_mem>(nb::cast<std::uintptr_t>(memory)))
                                     : void(tensor.data = views.emplace_back(memory, PyBUF_SIMPLE).buf);
  }
  {
    struct Caller {
      WithoutGil no_gil;
      std::thread::id thread = std::this_thread::get_id();
      bool is_interrupted = false;
    } caller;
    const auto is_cancelled = [](void* data) -> int {
      Caller& own = *static_cast<Caller*>(data);
      return own.thread == std::this_thread::get_id() && (own.is_interrupted = own.no_gil.is_interrupted()) ? 1 : 0;
    };
    const kernlap_event* gate = after != nullptr ? after->get() : nullptr;
    const kernlap_status status =
        kernlap_network_prepare(network.get(), tensors.data(), tensors.size(), gate, is_cancelled, &caller);
    if (!caller.is_interrupted) {
      checked(status);
      return Run(kernlap_network_run(network.get(), tensors.data(), tensors.size(), gate));
    }
  }
  throw nb::python_error();
}

nb::tuple described(const kernlap_tensor& tensor) {
  const auto shape = tensor.rank >= 0 ? std::optional(Sizes(tensor.shape, tensor.shape + tensor.rank)) : std::nullopt;
  return nb::make_tuple(text_of(tensor.name), tensor.type, shape, number_of(tensor.buffer));
}

/// False for a context of several devices.
bool is_gpu(cl_context context) {
  return query<cl_uint>(clGetContextInfo, context, CL_CONTEXT_NUM_DEVICES) == 1 &&
         query<cl_device_type>(clGetDeviceInfo, query<cl_device_id>(clGetContextInfo, context, CL_CONTEXT_DEVICES),
                               CL_DEVICE_TYPE) == CL_DEVICE_TYPE_GPU;
}

void define_networks(nb::module_& module) {
  nb::class_<Run>(module, "Run")
      .def("done", [](const Run& run) { return Event(kernlap_run_done(run.get())); })
      .def("output",
           [](const Run& run, const char* name) {
             kernlap_tensor output{};
             released([&] { return checked(kernlap_run_output(run.get(), name, &output)); });
             return described(output);
           })
      .def("read", [](const Run& run, const char* name, nb::handle array) {
        const View target(array, PyBUF_WRITABLE);
        released([&] { return checked(kernlap_run_read(run.get(), name, target.buf, target.len)); });
      });
  nb::class_<Network>(module, "Network")
      .def_static("load", load_network)
      .def("start", start_run, nb::arg(), nb::arg().none())
      .def("context", [](const Network& network) { return number_of(kernlap_network_context(network.get())); })
      .def("is_on_gpu", [](const Network& network) { return is_gpu(kernlap_network_context(network.get())); })
      .def("device_name", [](const Network& network) { return text_of(kernlap_network_device_name(network.get())); })
      .def("warnings", [](const Network& network) { return text_of(checked(kernlap_network_warnings(network.get()))); })
      .def("inputs",
           [](const Network& network) {
             nb::list all;
             for (kernlap_tensor input{}; kernlap_network_input(network.get(), all.size(), &input) == KERNLAP_OK;)
               all.append(described(input));
             return all;
           })
      .def("outputs", [](const Network& network) {
        nb::list all;
        while (const char* name = kernlap_network_output_name(network.get(), all.size())) all.append(text_of(name));
        return all;
      });
}

/// Whether a loader has started, and so has read its list of layers: only then does it load drivers.
bool has_loaded_a_driver() {
  std::vector<std::string> paths;
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t, void* all) {
        static_cast<std::vector<std::string>*>(all)->emplace_back(object->dlpi_name);
        return 0;
      },
      &paths);
  return std::ranges::any_of(paths, [](const std::string& path) {
    const std::string name = path.substr(path.rfind('/') + 1);
    void* library = name.starts_with("libOpenCL") || name.starts_with("libkernlap")
                        ? nullptr
                        : dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (library == nullptr) return false;
    const void* entry = dlsym(library, "clGetExtensionFunctionAddress");
    dlclose(library);
    return entry != nullptr && attach::LoadedObject::at(entry).path == path;
  });
}

void define_recording(nb::module_& module) {
  module.def("begin_scope", [](const char* name) { checked(kernlap_scope_begin(name)); });
  module.def("end_scope", [] { checked(kernlap_scope_end()); });
  module.def("has_loaded_a_driver", has_loaded_a_driver);
  module.def("sees_calls", [] { return kernlap_capture_sees_calls(); });
  module.def("count_platforms", [] {
    const WithoutGil no_gil;
    cl_uint platforms = 0;
    clGetPlatformIDs(0, nullptr, &platforms);
    return platforms;
  });
  module.def("begin_excerpt", [](const nb::bytes& folder, const char* prefix) {
    if (kernlap_capture_begin_excerpt == nullptr)
      throw Error("this program runs under an older kernlap, which has no profile()");
    return kernlap_capture_begin_excerpt(folder.c_str(), prefix);
  });
  module.def("close_excerpt", [] { return released(kernlap_capture_close_excerpt); });
  module.def("end_excerpt", [] { kernlap_capture_end_excerpt(); });
}

}  // namespace
}  // namespace kernlap::python

NB_MODULE(_runtime, module) {
  kernlap::python::translate_errors();
  kernlap::python::define_events(module);
  kernlap::python::define_networks(module);
  kernlap::python::define_recording(module);
}
