tandem_module(tandem_schedule
  backlog.cpp balancer.cpp choice.cpp cost.cpp forecast.cpp pieces.cpp strategy.cpp profile.cpp
  record.cpp risk.cpp shares.cpp stored.cpp profile_update.cpp cost_map.cpp worker.cpp)
