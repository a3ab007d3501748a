add_library(kernlap_timeline STATIC
  clock_fit.cpp load.cpp process_builder.cpp sites.cpp stack_loader.cpp stamps.cpp started_ranges.cpp timeline.cpp
  warnings.cpp)
target_link_libraries(kernlap_timeline PUBLIC kernlap_trace)

kernlap_test(timeline_test ONE_THREAD SOURCES clock_fit_test.cpp LIBRARIES kernlap_timeline)
