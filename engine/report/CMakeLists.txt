tandem_module(tandem_report picture.cpp table.cpp trace.cpp trace_file.cpp words.cpp)
target_link_libraries(tandem_report PUBLIC tandem_platform
                      PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
