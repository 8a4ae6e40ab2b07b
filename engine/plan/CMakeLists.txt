tandem_module(tandem_plan launch_key.cpp plan.cpp plan_cache.cpp)
target_link_libraries(tandem_plan PUBLIC tandem_platform)
