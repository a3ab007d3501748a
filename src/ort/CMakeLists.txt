add_library(kernlap_ort OBJECT factory.cpp graph_reader.cpp memory.cpp partition.cpp provider.cpp)
target_include_directories(kernlap_ort SYSTEM PRIVATE ${ONNXRUNTIME_HEADERS})
target_link_libraries(kernlap_ort PRIVATE kernlap_base OpenCL::OpenCL)
