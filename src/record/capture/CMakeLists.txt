kernlap_guest_library(kernlap_capture exports.map
  backlog.cpp collector.cpp commands.cpp control.cpp definitions.cpp disguise.cpp events.cpp excerpt.cpp extensions.cpp
  labels.cpp listeners.cpp loaded_code.cpp members.cpp memory.cpp programs.cpp queue_lifetimes.cpp queues.cpp
  recorder.cpp routes.cpp stacks.cpp)
target_link_libraries(kernlap_capture PRIVATE kernlap_unwind Threads::Threads ${CMAKE_DL_LIBS})
target_compile_definitions(kernlap_capture PRIVATE KERNLAP_CAPTURES=$<NOT:$<BOOL:${KERNLAP_RECORDER_ONLY}>>)
if(NOT KERNLAP_RECORDER_ONLY)
  target_sources(kernlap_capture PRIVATE lift/arguments.cpp lift/capture.cpp lift/lifting.cpp lift/recipes.cpp
                                         lift/snapshot.cpp lift/store.cpp)
  target_link_libraries(kernlap_capture PRIVATE kernlap_captured)
endif()
