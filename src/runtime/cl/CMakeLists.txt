add_library(kernlap_cl OBJECT device.cpp handle.cpp kernel.cpp program_cache.cpp)
target_link_libraries(kernlap_cl PRIVATE kernlap_base OpenCL::OpenCL)

# For kernlap's helper programs, and not for the library.
add_library(kernlap_peaks STATIC peaks.cpp)
target_link_libraries(kernlap_peaks PRIVATE kernlap_base OpenCL::OpenCL)
kernlap_embed(kernlap_peaks peaks.cl)
