add_library(kernlap_timeline STATIC
  clock_fit.cpp definitions.cpp process_builder.cpp sensor_loader.cpp sites.cpp source.cpp stack_loader.cpp stamps.cpp
  started_ranges.cpp stored_process.cpp timeline.cpp warnings.cpp)
target_link_libraries(kernlap_timeline PUBLIC kernlap_trace)
target_compile_options(kernlap_timeline PRIVATE $<$<CONFIG:Release>:-O3>)

kernlap_test(timeline_test ONE_THREAD SOURCES clock_fit_test.cpp LIBRARIES kernlap_timeline)
