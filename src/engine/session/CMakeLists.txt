add_library(kernlap_session OBJECT session.cpp)
target_link_libraries(kernlap_session PRIVATE kernlap_base OpenCL::OpenCL)
