add_library(kernlap_sync OBJECT
  completion_thread.cpp event.cpp event_core.cpp event_graph.cpp intervals.cpp queue.cpp run_queue.cpp wait_planner.cpp)
target_link_libraries(kernlap_sync PRIVATE kernlap_base kernlap_capture OpenCL::OpenCL Threads::Threads)
# Lets calls between our own exported functions be inlined.
target_compile_options(kernlap_sync PRIVATE -fno-semantic-interposition)
