add_library(kernlap_sched OBJECT inline_scheduler.cpp scheduler.cpp tbb_scheduler.cpp)
target_link_libraries(kernlap_sched PRIVATE kernlap_base kernlap_capture TBB::tbb)
