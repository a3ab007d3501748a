add_library(kernlap_instrument OBJECT cpu_counters.cpp instrument.cpp memory_meter.cpp profile_output.cpp profiler.cpp recording.cpp timers.cpp)
target_link_libraries(kernlap_instrument PRIVATE kernlap_analysis kernlap_capture nlohmann_json::nlohmann_json OpenCL::OpenCL)
