add_library(kernlap_graph OBJECT
  data_types.cpp elements.cpp graph.cpp input_types.cpp layer.cpp memo.cpp outline.cpp schedule.cpp tensor.cpp
  verify.cpp)
target_link_libraries(kernlap_graph PRIVATE kernlap_base)

kernlap_test(graph_test ONE_THREAD SOURCES schedule_test.cpp LIBRARIES kernlap_graph kernlap_base)
