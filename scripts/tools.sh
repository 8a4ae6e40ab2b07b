#!/usr/bin/env bash
# Sourced from the top folder. Runs the other languages' tools, and Wine, with nothing from the
# user's own settings or from a server.

use_jdk() {
  JAVA_HOME=$(dirname "$(dirname "$(realpath "$(command -v javac)")")")
  export JAVA_HOME
}

# make_jar OUTPUT [MAVEN OPTION]...: builds OUTPUT/tandem.jar, with Debian's own plugins and JUnit.
make_jar() {
  # Maven writes into its repository, so it gets one made of links.
  mkdir -p "$1" && rm -rf "$1/maven"
  cp --recursive --symbolic-link /usr/share/maven-repo "$1/maven"
  MAVEN_OPTS=-XX:TieredStopAtLevel=1 timeout 600 mvn --offline --batch-mode --quiet package \
    --file bindings/java -Dmaven.repo.local="$1/maven" -Doutput="$1" \
    -Djunit.version=4.x -Dsurefire.version=2.22.3 "${@:2}"
}

use_dotnet() {
  export DOTNET_NOLOGO=1 DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_CLI_HOME=$PWD/build/dotnet-home
  export DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE=1 DOTNET_GENERATE_ASPNET_CERTIFICATE=0
  export DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1
  if ! command -v dotnet >/dev/null; then
    export DOTNET_ROOT=$PWD/build/dotnet-sdk/lib/dotnet
    scripts/conda-forge build/dotnet-sdk dotnet-sdk=10
    PATH=$DOTNET_ROOT:$PATH
  fi
}

# compile_dotnet build|pack PROJECT OUTPUT [OPTION]...
compile_dotnet() {
  dotnet "$1" "$2" --configuration Release --artifacts-path "$3" --verbosity quiet \
    --disable-build-servers -warnaserror -maxcpucount:1 \
    -p:RestoreConfigFile="$PWD/bindings/dotnet/nuget.config" "${@:4}"
}

# Started by a test, Wine's services would hold its output open, and the reader would wait for them.
use_wine() {
  export WINEPREFIX=$PWD/build/wine WINEDEBUG=-all LC_ALL=C.UTF-8
  mkdir -p "$WINEPREFIX"
  wineserver -p30 &>/dev/null || true # It may be running already.
  wineboot &>/dev/null
}
