tandem_module(tandem_graph failures.cpp graph.cpp)
