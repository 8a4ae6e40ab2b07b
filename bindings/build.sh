#!/usr/bin/env bash
# Sourced from the top folder by the bindings' tests and benchmarks. Installs the library from the
# folder $build into $prefix, and gives a function to build each binding against it, under $work.

# shellcheck source=scripts/tools.sh
source scripts/tools.sh

work=${build:?}/bindings-work
prefix=$work/prefix
cmake --install "$build" --prefix "$prefix" >/dev/null
libraries=$(dirname "$(find "$prefix" -name libtandem.so)")
[[ -e $libraries/libtandem.so ]] || { echo "$build holds no shared build of Tandem." >&2 && exit 2; }
export LD_LIBRARY_PATH=$libraries${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
warnings=(-Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers -Werror)

# compile_c SOURCE PROGRAM [FLAG]...
compile_c() {
  local flags
  read -ra flags <<<"$(PKG_CONFIG_PATH=$libraries/pkgconfig pkg-config --cflags --libs tandem)"
  cc -std=c99 -O1 "${warnings[@]}" "$1" -o "$2" "${flags[@]}" "${@:3}"
}

# build_python PYTHON LEVEL: builds the module with that -O, and puts it on the PYTHONPATH.
build_python() {
  rm -rf "$work/site$2"
  "$1" -m pip --quiet --disable-pip-version-check install . --root-user-action=ignore \
    --no-index --no-deps --no-build-isolation --no-compile --target "$work/site$2" \
    --config-settings "build-dir=$work/python$2" \
    --config-settings "cmake.define.Tandem_ROOT=$prefix" \
    --config-settings "cmake.define.CMAKE_CXX_FLAGS=${warnings[*]}" \
    --config-settings "cmake.define.CMAKE_CXX_FLAGS_RELEASE=$2" &&
    export PYTHONPATH=$work/site$2${PYTHONPATH:+:$PYTHONPATH}
}

# Builds and tests the jar. Arguments go to Maven.
build_java() {
  use_jdk
  cmake -S bindings/java -B "$work/jni" -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE=Release \
    -DTandem_ROOT="$prefix" -DCMAKE_CXX_FLAGS="${warnings[*]}"
  cmake --build "$work/jni"
  cmake --install "$work/jni" --prefix "$prefix" >/dev/null
  make_jar "$work/java" "$@"
}

# run_java FILE [ARGUMENT]...
run_java() {
  local classpath=$work/java/tandem.jar:$work/programs
  javac -Xlint:all,-path -Werror -cp "$classpath" -d "$work/programs" "$1"
  timeout 600 java -cp "$classpath" "$(basename "$1" .java)" "${@:2}"
}

# build_dotnet PROJECT: into $work/dotnet/bin/NAME/release.
build_dotnet() {
  use_dotnet
  compile_dotnet build "$1" "$work/dotnet"
}

# run_dotnet NAME [ARGUMENT]...
run_dotnet() { timeout 600 dotnet "$work/dotnet/bin/$1/release/$1.dll" "${@:2}"; }
