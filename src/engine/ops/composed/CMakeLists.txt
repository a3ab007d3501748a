add_library(kernlap_composed_ops OBJECT
  attention.cpp control_flow.cpp einsum.cpp indexing.cpp norms.cpp quantise.cpp rearrange.cpp sequences.cpp
  stateful.cpp)
target_link_libraries(kernlap_composed_ops PRIVATE kernlap_base OpenCL::OpenCL)
