# How Tandem's own targets are declared.

if(MSVC)
  # The warnings left out are those that GCC's -Wall -Wextra leave out too (narrowing), and those
  # about standard types in exported classes, which hold when one compiler builds both sides.
  add_compile_options(/W4 /wd4244 /wd4267 /wd4251 /wd4275 /utf-8 /permissive- /bigobj
                      $<$<BOOL:${TANDEM_WARNINGS_AS_ERRORS}>:/WX>)
  # Without this, locking a mutex crashes in a process that has loaded an msvcp140.dll older than
  # the compiler, as Java and some builds of Python do.
  add_compile_definitions(_DISABLE_CONSTEXPR_MUTEX_CONSTRUCTOR)
else()
  # Designated initialisers leave fields at their defaults on purpose, and GCC 12's -Wrestrict
  # misfires on std::string concatenation (GCC bug 105329).
  add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers
                      $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>
                      $<$<BOOL:${TANDEM_WARNINGS_AS_ERRORS}>:-Werror>)
endif()
if(WIN32)
  add_compile_definitions(NOMINMAX _CRT_SECURE_NO_WARNINGS _CRT_NONSTDC_NO_WARNINGS)
endif()
# Drivers' compilers run on our threads, and Clang expects 8 MiB of stack. Windows gives 1 MiB.
if(MSVC)
  add_link_options(/STACK:8388608)
elseif(MINGW)
  add_link_options(-Wl,--stack,8388608)
endif()
if(MINGW)
  add_compile_options(-Wa,-mbig-obj)
endif()
if(TANDEM_SANITIZE)
  add_compile_options(-fsanitize=${TANDEM_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${TANDEM_SANITIZE})
endif()

# tandem_module(<name> <source>...): one folder of the library. Its objects become part of
# Tandem::tandem, and its unit tests link them directly.
function(tandem_module name)
  add_library(${name} OBJECT ${ARGN})
  target_include_directories(${name} PUBLIC
    ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/engine
    ${PROJECT_SOURCE_DIR}/platform/include ${PROJECT_SOURCE_DIR}/engine/include)
  target_link_libraries(${name} PUBLIC fmt::fmt-header-only Threads::Threads)
  if(BUILD_SHARED_LIBS)
    target_compile_definitions(${name} PUBLIC TANDEM_EXPORTING)
  endif()
  set_target_properties(${name} PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
endfunction()

# tandem_embed(<target> <file.cl>...): `#include "<file>.cl.hpp"` then gives the file's text as
# `tandem::cl_source::<file>`. A byte array, since MSVC limits the length of a string literal.
function(tandem_embed target)
  set(folder ${PROJECT_BINARY_DIR}/embedded/${target})
  foreach(file IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH file NORMALIZE)
    cmake_path(GET file STEM name)
    file(READ ${file} bytes HEX)
    string(REGEX REPLACE "(..)" "'\\\\x\\1'," bytes "${bytes}")
    configure_file(${PROJECT_SOURCE_DIR}/cmake/embedded.hpp.in ${folder}/${name}.cl.hpp @ONLY)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  endforeach()
  target_include_directories(${target} SYSTEM PRIVATE ${folder})
endfunction()

# tandem_use_utf8(<program>): on Windows, makes UTF-8 the process's code page. Its arguments then
# keep every character, and so do the paths that it hands to a driver's compiler.
function(tandem_use_utf8 program)
  if(MSVC)
    target_sources(${program} PRIVATE ${PROJECT_SOURCE_DIR}/cmake/utf8.manifest)
  elseif(WIN32)
    target_sources(${program} PRIVATE ${PROJECT_SOURCE_DIR}/cmake/utf8.rc)
  endif()
endfunction()
