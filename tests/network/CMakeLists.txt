kernlap_test(network_results_test SOURCES results_test.cpp LIBRARIES kernlap
  PROPERTIES ENVIRONMENT OCL_ICD_VENDORS=/etc/OpenCL/vendors/pocl.icd ENVIRONMENT_MODIFICATION
             XDG_CACHE_HOME=set:${CMAKE_CURRENT_BINARY_DIR}/cache)
