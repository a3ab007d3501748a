kernlap_guest_library(kernlap_capture exports.map
  backlog.cpp collector.cpp commands.cpp control.cpp definitions.cpp disguise.cpp events.cpp excerpt.cpp
  extensions.cpp labels.cpp members.cpp
  listeners.cpp loaded_code.cpp memory.cpp programs.cpp queue_lifetimes.cpp queues.cpp recorder.cpp routes.cpp stacks.cpp
  lift/arguments.cpp lift/capture.cpp lift/lifting.cpp lift/recipes.cpp lift/snapshot.cpp lift/store.cpp)
target_link_libraries(kernlap_capture PRIVATE kernlap_captured kernlap_unwind Threads::Threads ${CMAKE_DL_LIBS})
