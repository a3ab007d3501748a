add_library(kernlap_cl OBJECT device.cpp handle.cpp kernel.cpp program_cache.cpp)
target_link_libraries(kernlap_cl PRIVATE kernlap_base OpenCL::OpenCL)
