add_library(kernlap_passes OBJECT
  absorb.cpp channels_last.cpp choose.cpp few_rows.cpp fuse.cpp match.cpp merge.cpp node_types.cpp pattern_attention.cpp
  pattern_gelu.cpp pattern_norm.cpp pattern_rotary.cpp patterns.cpp resolve.cpp resolved.cpp support.cpp)
target_link_libraries(kernlap_passes PRIVATE kernlap_base OpenCL::OpenCL)
