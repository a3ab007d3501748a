add_library(kernlap_network OBJECT
  choose.cpp compile.cpp executor.cpp host_step.cpp layer_facts.cpp network.cpp programs.cpp queue_trial.cpp
  recipe.cpp tuner.cpp)
target_link_libraries(kernlap_network PRIVATE kernlap_base kernlap_capture OpenCL::OpenCL Threads::Threads)
