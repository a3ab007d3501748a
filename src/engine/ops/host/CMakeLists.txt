add_library(kernlap_host_ops OBJECT
  detection.cpp determinant.cpp random.cpp sampling.cpp selection.cpp signals.cpp)
target_link_libraries(kernlap_host_ops PRIVATE kernlap_base OpenCL::OpenCL)
