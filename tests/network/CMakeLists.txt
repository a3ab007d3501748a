kernlap_test(network_results_test SOURCES plans_test.cpp results_test.cpp types_test.cpp LIBRARIES kernlap
  PROPERTIES ENVIRONMENT OCL_ICD_VENDORS=/etc/OpenCL/vendors/pocl.icd ENVIRONMENT_MODIFICATION
             XDG_CACHE_HOME=set:${CMAKE_CURRENT_BINARY_DIR}/cache)
