#!/usr/bin/env bash
# Sourced from the top folder by the bindings' tests and benchmarks. Installs the library from the
# folder $build into $prefix, and gives a function to build each binding against it, under $work.

work=${build:?}/bindings-work
prefix=$work/prefix
python=$work/venv/bin/python
scripts/install-packages bindings
cmake --install "$build" --prefix "$prefix" >/dev/null
libraries=$(dirname "$(find "$prefix" -name libtandem.so)")
[[ -e $libraries/libtandem.so ]] || { echo "$build holds no shared build of Tandem." >&2 && exit 2; }
export LD_LIBRARY_PATH=$libraries${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
warnings=(-Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers -Werror)

# compile_c SOURCE PROGRAM
compile_c() {
  local flags
  read -ra flags <<<"$(PKG_CONFIG_PATH=$libraries/pkgconfig pkg-config --cflags --libs tandem)"
  cc -std=c99 -O1 "${warnings[@]}" "$1" -o "$2" "${flags[@]}"
}

# Makes a wheel, and installs it for $python. Arguments go to `pip wheel`.
build_python() {
  [[ -x $python ]] || python3 -m venv "$work/venv"
  local pip=("$python" -m pip --quiet --disable-pip-version-check)
  "${pip[@]}" install --no-compile --requirement bindings/python/tests/requirements.txt
  rm -rf "$work/wheel"
  "${pip[@]}" wheel . --no-deps --no-build-isolation --wheel-dir "$work/wheel" \
    --config-settings "build-dir=$work/python" \
    --config-settings "cmake.define.Tandem_ROOT=$prefix" \
    --config-settings "cmake.define.CMAKE_CXX_FLAGS=${warnings[*]}" "$@"
  "${pip[@]}" install --no-deps --force-reinstall "$work"/wheel/*.whl
}

# Builds and tests the jar, with Debian's own plugins and JUnit. Arguments go to Maven.
build_java() {
  JAVA_HOME=$(dirname "$(dirname "$(realpath "$(command -v javac)")")")
  export JAVA_HOME
  cmake -S bindings/java -B "$work/jni" -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE=Release \
    -DTandem_ROOT="$prefix" -DCMAKE_CXX_FLAGS="${warnings[*]}"
  cmake --build "$work/jni"
  cmake --install "$work/jni" --prefix "$prefix" >/dev/null
  # Maven writes into its repository, so it gets one made of links.
  rm -rf "$work/maven" && cp --recursive --symbolic-link /usr/share/maven-repo "$work/maven"
  MAVEN_OPTS=-XX:TieredStopAtLevel=1 timeout 600 mvn --offline --batch-mode --quiet package \
    --file bindings/java -Dmaven.repo.local="$work/maven" -Doutput="$work/java" \
    -Djunit.version=4.x -Dsurefire.version=2.22.3 "$@"
}

# run_java FILE [ARGUMENT]...
run_java() {
  local classpath=$work/java/tandem.jar:$work/programs
  javac -Xlint:all,-path -Werror -cp "$classpath" -d "$work/programs" "$1"
  timeout 600 java -cp "$classpath" "$(basename "$1" .java)" "${@:2}"
}

# build_dotnet PROJECT: into $work/dotnet/bin/NAME/release. Fetches the SDK if there is none.
build_dotnet() {
  if ! command -v dotnet >/dev/null; then
    export DOTNET_ROOT=$PWD/build/dotnet-sdk/lib/dotnet
    [[ -x $DOTNET_ROOT/dotnet ]] ||
      micromamba create --quiet --yes --prefix "$PWD/build/dotnet-sdk" --channel conda-forge dotnet-sdk=10
    PATH=$DOTNET_ROOT:$PATH
  fi
  export DOTNET_NOLOGO=1 DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_CLI_HOME=$work/dotnet-home
  export DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE=1 DOTNET_GENERATE_ASPNET_CERTIFICATE=0
  export DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1
  dotnet build "$1" --configuration Release --artifacts-path "$work/dotnet" --verbosity quiet \
    --disable-build-servers -warnaserror -maxcpucount:1 \
    -p:RestoreConfigFile="$PWD/bindings/dotnet/nuget.config"
}

# run_dotnet NAME [ARGUMENT]...
run_dotnet() { timeout 600 dotnet "$work/dotnet/bin/$1/release/$1.dll" "${@:2}"; }
