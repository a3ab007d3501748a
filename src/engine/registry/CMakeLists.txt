add_library(kernlap_registry OBJECT registry.cpp)
target_link_libraries(kernlap_registry PRIVATE kernlap_base OpenCL::OpenCL)
