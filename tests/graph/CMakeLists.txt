tandem_test(graph_test SOURCES graph_test.cpp ${PROJECT_SOURCE_DIR}/engine/memory/byte_set.cpp
  LIBRARIES tandem_graph)
