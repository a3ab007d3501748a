add_library(kernlap_base STATIC output_file.cpp text.cpp ticks.cpp)
target_link_libraries(kernlap_base PUBLIC fmt::fmt)

kernlap_test(base_test SOURCES text_test.cpp ticks_test.cpp LIBRARIES kernlap_base)
