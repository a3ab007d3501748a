add_library(kernlap_graph OBJECT
  attributes.cpp fuse.cpp graph.cpp input_types.cpp layer.cpp order.cpp resolve.cpp schedule.cpp tensor.cpp verify.cpp)
target_link_libraries(kernlap_graph PRIVATE kernlap_base)

kernlap_test(graph_test ONE_THREAD SOURCES schedule_test.cpp LIBRARIES kernlap_graph kernlap_base)
