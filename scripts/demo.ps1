# Builds Tandem. Then shows what all of this machine's devices gain over the best one, for a program
# written on Tandem and for one that knows nothing of it.
Push-Location -LiteralPath (Split-Path $PSScriptRoot)
$before = $env:POCL_DEVICES, $env:POCL_MAX_PTHREAD_COUNT
try {
    . ./scripts/build.ps1 -Targets tandem_cli, ray_tracer, plain_opencl
    Set-Location build/msvc
    $side = 2048
    if (-not (./bin/Release/tandem devices --json | Select-String -CaseSensitive '[id]GPU"')) {
        'No GPU was found. If PoCL is installed, two CPU devices stand in, with one core each.'
        $env:POCL_DEVICES, $env:POCL_MAX_PTHREAD_COUNT = 'pthread basic', 1
        $side = 512
    }
    Invoke-Checked ./bin/Release/tandem devices
    "`nA ray tracer written on Tandem. Its picture will be build\msvc\spheres.bmp."
    Invoke-Checked ./bin/Release/ray_tracer $side
    "`nThe same as a plain OpenCL program, on its one device and then, unchanged, on all."
    Invoke-Checked ./bin/Release/plain_opencl $side
    # Unquoted, PowerShell would take the two dashes for itself.
    Invoke-Checked ./bin/Release/tandem exec '--' "$PWD/bin/Release/plain_opencl" $side
} finally {
    $env:POCL_DEVICES, $env:POCL_MAX_PTHREAD_COUNT = $before
    Pop-Location
}
