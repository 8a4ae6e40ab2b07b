# A project of a user's own. It takes Tandem from an installed package, or from a git repository.
cmake_minimum_required(VERSION 3.22)
project(Consumer LANGUAGES CXX)

if(TANDEM_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(Tandem GIT_REPOSITORY ${TANDEM_GIT_URL} GIT_TAG ${TANDEM_GIT_TAG})
  FetchContent_MakeAvailable(Tandem)
else()
  find_package(Tandem 0.1 REQUIRED)
endif()

add_executable(consumer consumer.cpp)
target_link_libraries(consumer PRIVATE Tandem::tandem)
