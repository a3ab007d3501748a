add_library(kernlap_network OBJECT
  chains.cpp compile.cpp decoder.cpp executor.cpp host_step.cpp lane.cpp layer_facts.cpp network.cpp plan.cpp
  programs.cpp trial.cpp recipe.cpp run.cpp staged_run.cpp target.cpp tuner.cpp unit_check.cpp)
target_link_libraries(kernlap_network PRIVATE kernlap_base kernlap_capture OpenCL::OpenCL Threads::Threads)
