add_library(kernlap_unwind STATIC frame_rule.cpp memory.cpp python_stack.cpp stack_table.cpp)
target_link_libraries(kernlap_unwind PUBLIC kernlap_trace_writer)
