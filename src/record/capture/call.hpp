#pragma once

#include <tuple>
#include <type_traits>

#include "record/capture/entry_points.hpp"
#include "record/capture/recorder.hpp"

namespace kernlap::capture {

/// For each function, whether polling loops are made of it. C++ wrappers retain and release an event at each copy, and
/// some drivers compile inside clGetProgramInfo.
inline constexpr auto kIsQuestion = [] {
  std::array<bool, kFunctionNames.size()> table{};
  for (std::size_t id = 0; id < table.size(); ++id) {
    const std::string_view name = kFunctionNames[id];
    table[id] = (name.starts_with("clGet") && name != "clGetProgramInfo") || name == "clFlush" ||
                name == "clRetainEvent" || name == "clReleaseEvent";
  }
  return table;
}();

/// Whether --stacks records where a function is called from: it enqueues, waits, builds or makes something.
constexpr bool has_stack(Function function) {
  const std::string_view name = kFunctionNames[static_cast<std::size_t>(function)];
  return name.starts_with("clEnqueue") || name.starts_with("clCreate") || name == "clFinish" ||
         name == "clWaitForEvents" || name == "clBuildProgram" || name == "clCompileProgram" ||
         name == "clLinkProgram" || name == "clGetProgramInfo" || name.starts_with("clSVMAlloc") ||
         name.ends_with("MemAllocINTEL") || name == "clImportMemoryARM" || name == "clSetUserEventStatus";
}

/// Whether sampling applies to a function's calls: they are many and short, and no finding looks at them.
constexpr bool is_brief(Function function) {
  const std::string_view name = kFunctionNames[static_cast<std::size_t>(function)];
  return name.starts_with("clSetKernelArg") || function == Function::clReleaseDevice ||
         (name.starts_with("clRetain") && function != Function::clRetainEvent);
}

/// One call from the program on its way to the driver. `real` is the function that it meant; `next` is the table
/// behind us, for calls of our own.
struct Passage {
  const Dispatch& next;
  ThreadState& thread;
  Function function;
  Nanoseconds begin = 0;
  Nanoseconds end = 0;
  cl_int status = CL_SUCCESS;
  bool in_vain = false;  ///< It found a command to be unfinished.
  trace::Id stack = 0;

  trace::Id function_id() const { return static_cast<trace::Id>(function); }
  trace::Unsigned duration() const { return static_cast<trace::Unsigned>(end - begin); }

  /// Starts the clock, and notes that a call which may never return has begun.
  void announce(trace::Id kernel = 0) {
    if (begin == 0) begin = host_now();
    emit(begin, trace::Entered{function_id(), kernel, kernel == 0 ? stack : 0}, thread);
  }

  void record(trace::Id queue = 0) const {
    trace::Call call{function_id(), duration(), status, queue, stack};
    kIsQuestion[function_id()] ? emit_question(begin, call, in_vain, thread) : emit(begin, call, thread);
  }
};

template <Function F>
struct Call : Passage {
  Pointer<F> real;

  /// Calls the real function, and notes its time and status.
  template <class... Arguments>
  auto invoke(Arguments... arguments) {
    return invoke_as(real, arguments...);
  }

  /// Invokes and records.
  template <class... Arguments>
  auto forward(Arguments... arguments) {
    if constexpr (is_brief(F)) {
      if (goes_untimed(thread)) {
        status = real(arguments...);
        if (thread.writer != nullptr) thread.writer->write(trace::UntimedCall{function_id(), status});
        return status;
      }
    }
    const RecordOnReturn recorder{*this};
    return invoke(arguments...);
  }

 private:
  struct RecordOnReturn {
    const Passage& call;
    ~RecordOnReturn() { call.record(); }
  };

  template <class Result, class... Parameters>
  Result invoke_as(Result (*target)(Parameters...), std::type_identity_t<Parameters>... arguments) {
    using Last = std::tuple_element_t<sizeof...(Parameters), std::tuple<void*, Parameters...>>;
    if (begin == 0) begin = host_now();
    if constexpr (std::is_void_v<Result>) {
      target(arguments...);
      end = host_now();
    } else if constexpr (std::is_same_v<Result, cl_int>) {
      status = target(arguments...);
      end = host_now();
      return status;
    } else if constexpr (std::is_same_v<Last, cl_int*>) {
      cl_int*& error = std::get<sizeof...(Parameters) - 1>(std::tie(arguments...));
      if (error == nullptr) error = &status;
      Result result = target(arguments...);
      end = host_now();
      status = result != nullptr && *error >= CL_SUCCESS ? CL_SUCCESS : *error;
      return result;
    } else {
      Result result = target(arguments...);
      end = host_now();
      return result;
    }
  }
};

}  // namespace kernlap::capture
