kernlap_guest_library(kernlap_capture exports.map
  backlog.cpp collector.cpp commands.cpp control.cpp definitions.cpp disguise.cpp events.cpp extensions.cpp labels.cpp
  listeners.cpp memory.cpp programs.cpp queue_lifetimes.cpp queues.cpp recorder.cpp routes.cpp)
target_link_libraries(kernlap_capture PRIVATE kernlap_trace_writer Threads::Threads ${CMAKE_DL_LIBS})
