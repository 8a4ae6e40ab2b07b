# Builds Tandem, and runs the tests. Those that split real kernels need PoCL's two CPU devices;
# -NoDevices leaves them out.
param([switch] $NoDevices)

Push-Location -LiteralPath (Split-Path $PSScriptRoot)
try {
    . ./scripts/build.ps1
    if ($NoDevices) {
        Invoke-Checked ctest --preset msvc --tests-regex '^(platform_test|analysis_test|schedule_test|cli_tests)$'
    } else {
        Invoke-Checked ctest --preset msvc
    }
} finally {
    Pop-Location
}
