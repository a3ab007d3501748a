add_library(kernlap_onnx OBJECT functions.cpp load.cpp tensor_proto.cpp widen.cpp)
target_include_directories(kernlap_onnx SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
target_link_libraries(kernlap_onnx PRIVATE kernlap_base)
