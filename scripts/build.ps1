# Shared by demo.ps1 and test.ps1: finds the tools, and builds Tandem with the `msvc` preset.
# vcpkg fetches the libraries in vcpkg.json, and says which.
param([string[]] $Targets = @())

$ErrorActionPreference = 'Stop'

function Invoke-Checked([string] $Program) {
    & $Program @args
    if ($LASTEXITCODE -ne 0) { throw "$Program failed with exit status $LASTEXITCODE." }
}

if (-not $env:VCPKG_ROOT -or -not (Get-Command cmake -ErrorAction SilentlyContinue)) {
    throw ('CMake or vcpkg was not found. Install Visual Studio 2022 with "Desktop development ' +
           'with C++", which has both, and run this in its Developer PowerShell.')
}

Invoke-Checked cmake --preset msvc
if ($Targets) { $Targets = @('--target') + $Targets }
Invoke-Checked cmake --build --preset msvc --parallel @Targets
