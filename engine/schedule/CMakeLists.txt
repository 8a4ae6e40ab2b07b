tandem_module(tandem_schedule
  backlog.cpp balancer.cpp choice.cpp cost.cpp forecast.cpp pieces.cpp plan.cpp profile.cpp
  record.cpp risk.cpp shares.cpp stored.cpp teach.cpp terrain.cpp worker.cpp)
