tandem_module(tandem_plan
  candidates.cpp demand.cpp fusion.cpp launch_key.cpp placement_policy.cpp plan.cpp plan_cache.cpp
  sequence.cpp widening.cpp)
target_link_libraries(tandem_plan PUBLIC tandem_platform)
