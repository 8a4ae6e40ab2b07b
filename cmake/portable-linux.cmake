# Builds binaries that run on any x86-64 Linux with glibc 2.28 or later, with the compiler that
# scripts/package fetches from conda-forge.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR x86_64)
cmake_path(SET tools NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../build/portable-compiler)
set(CMAKE_CXX_COMPILER ${tools}/bin/x86_64-conda-linux-gnu-g++)
# This GCC warns falsely in fmt's own code.
set(CMAKE_CXX_FLAGS_INIT -Wno-array-bounds)

# Each binary keeps its copy of libstdc++ to itself, since a driver may load the system's. The
# unwinder, in libgcc_s, has to be the process's own.
foreach(kind EXE MODULE SHARED)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT "-static-libstdc++ -Wl,--exclude-libs,ALL,-Bsymbolic")
endforeach()

# This machine's own libraries need its newer glibc.
list(APPEND CMAKE_PREFIX_PATH ${tools}/libraries)
set(CMAKE_FIND_USE_CMAKE_SYSTEM_PATH OFF)
