tandem_module(tandem_schedule
  balancer.cpp choice.cpp cost_map.cpp estimate.cpp forecast.cpp learning.cpp pieces.cpp profile.cpp
  residence.cpp stored.cpp tuner.cpp worker.cpp shares.cpp)
