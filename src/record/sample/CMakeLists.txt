add_library(kernlap_sample STATIC cpu_events.cpp mapped_code.cpp sampler.cpp)
target_link_libraries(kernlap_sample PUBLIC kernlap_unwind kernlap_base Threads::Threads ${CMAKE_DL_LIBS})
