add_library(kernlap_terms OBJECT builder.cpp term.cpp)
target_link_libraries(kernlap_terms PRIVATE kernlap_base OpenCL::OpenCL)
