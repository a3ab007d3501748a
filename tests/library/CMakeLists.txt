# These go through libkernlap.so's public API alone, so they share one program.
set(src ${PROJECT_SOURCE_DIR}/src)
kernlap_test(library_test EMULATED
  SOURCES fixture.cpp fork_test.cpp
          ${src}/runtime/sync/event_test.cpp ${src}/runtime/sync/queue_test.cpp ${src}/runtime/sched/scheduler_test.cpp
          ${src}/runtime/instrument/instrument_test.cpp ${src}/runtime/instrument/profiler_test.cpp ${src}/library/c_api_test.cpp
          ${src}/engine/network/network_test.cpp ${src}/engine/ops/prior_box_test.cpp
  LIBRARIES kernlap OpenCL::OpenCL
  # So that user events read the scripted clock.
  PROPERTIES ENVIRONMENT KERNLAP_NO_TSC=1)
kernlap_test(library_growth_test EMULATED SOURCES fixture.cpp growth_test.cpp LIBRARIES kernlap OpenCL::OpenCL)
foreach(test library_test library_growth_test)
  target_include_directories(${test} PRIVATE ..)
  target_compile_definitions(${test} PRIVATE KERNLAP_FAKE_DRIVER="$<TARGET_FILE:fake_driver>")
  add_dependencies(${test} fake_driver)
endforeach()
