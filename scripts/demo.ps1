# Builds Tandem, and runs two jobs on every device in this machine.
Push-Location -LiteralPath (Split-Path $PSScriptRoot)
try {
    . ./scripts/build.ps1 -Targets tandem_cli, vector_sum, mandelbrot
    Set-Location build/msvc
    Invoke-Checked ./bin/Release/tandem devices
    Invoke-Checked ./bin/Release/vector_sum
    Invoke-Checked ./bin/Release/mandelbrot
    'The picture is in build\msvc.'
} finally {
    Pop-Location
}
