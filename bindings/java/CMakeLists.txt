# The native half of the Java binding, against an installed Tandem. Maven builds the other half.
cmake_minimum_required(VERSION 3.24)
project(TandemJni LANGUAGES CXX)

find_package(Tandem REQUIRED)
find_package(JNI REQUIRED OPTIONAL_COMPONENTS JVM)

add_library(tandem_jni SHARED jni/natives.cpp)
target_link_libraries(tandem_jni PRIVATE Tandem::tandem JNI::JNI)
set_target_properties(tandem_jni PROPERTIES CXX_VISIBILITY_PRESET hidden INSTALL_RPATH "$ORIGIN")
if(WIN32)
  set_target_properties(tandem_jni PROPERTIES PREFIX "")
  # Linux's jni_md.h then serves a cross-compiler too.
  target_compile_definitions(tandem_jni PRIVATE "$<$<BOOL:${CMAKE_CROSSCOMPILING}>:JNIEXPORT=__declspec(dllexport)>")
endif()
include(GNUInstallDirs)
install(TARGETS tandem_jni)
