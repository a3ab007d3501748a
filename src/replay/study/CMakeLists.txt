add_library(kernlap_replay_study STATIC advice.cpp candidates.cpp facts.cpp json.cpp page.cpp study.cpp text.cpp)
target_link_libraries(kernlap_replay_study PUBLIC kernlap_replay_job kernlap_export PRIVATE nlohmann_json::nlohmann_json)
kernlap_embed(kernlap_replay_study page.css)
