import json
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

CLIENT = shlex.join([sys.executable, str(Path(__file__).parents[1] / "icd/client.py")])
ITEMS = 1 << 16


@pytest.fixture(autouse=True)
def only_pocl(monkeypatch):
    monkeypatch.setenv("OCL_ICD_VENDORS", "pocl.icd")
    monkeypatch.delenv("TANDEM_DEVICES")


def test_a_program_sees_one_platform_and_its_kernel_is_split(tandem):
    result = tandem.call(f"exec --split 3,1 --copy --report report.json -- {CLIENT}")

    assert (result.stdout, result.stderr) == ("Tandem\n", "")
    listed = json.loads(tandem.call("devices --json").stdout)
    totals = {
        d["id"]: [d["items"], d["bytes_in"], d["bytes_out"]] for d in tandem.reports()["devices"]
    }
    for device, items in zip(listed, (ITEMS * 3 // 4, ITEMS // 4), strict=True):
        assert totals[device["id"]] == [items, 4 * items, 4 * items]
    (kernel,) = tandem.reports()["kernels"]
    assert (kernel["name"], kernel["launches"], kernel["shared_launches"]) == ("twice", 1, 1)
    assert "split" in kernel["reason"]


def test_a_loader_that_appends_a_files_name_to_the_folder_finds_the_driver(tandem):
    result = tandem.call("exec -- sh -c 'cat \"${OCL_ICD_VENDORS}tandem.icd\"'")

    driver = Path(os.environ["TANDEM_PROGRAM"]).with_name("libtandem_icd.so")
    assert result.stdout == f"{driver.resolve()}\n"


def test_the_report_and_the_trace_cover_every_child(tandem):
    both = shlex.quote(f"cd / && {CLIENT} 2 & {CLIENT} 3; wait")

    tandem.call(f"exec --devices 1 --report report.json --trace trace.json -- sh -c {both}")

    (device,) = tandem.reports()["devices"]
    assert device["items"] == 5 * ITEMS
    assert [kernel["launches"] for kernel in tandem.reports()["kernels"]] == [5]
    events = json.loads(Path("trace.json").read_text())["traceEvents"]
    launches = [
        event for event in events if event.get("cat") == "launch" and event["name"] == "twice"
    ]
    assert len(launches) == 5
    assert len({event["pid"] for event in launches}) == 2


def test_profiles_are_saved_though_the_program_releases_nothing(tandem, monkeypatch):
    monkeypatch.setenv("TANDEM_CACHE_DIR", "cache")

    def entries():
        return len([path for path in Path("cache").rglob("*") if path.is_file()])

    tandem.call(f"exec --devices 0 -- {CLIENT} 0")
    built = entries()
    tandem.call(f"exec --devices 0 -- {CLIENT} 4")

    assert entries() > built


@pytest.mark.parametrize("options", ["", "--report report.json"])
def test_arguments_and_the_exit_status_are_the_programs(tandem, options):
    script = shlex.quote('printf "[%s]" "$@"; exit 7')

    result = tandem.call(f"exec {options} -- sh -c {script} sh --help '' '[a, b]' -- run", status=7)

    assert result.stdout == "[--help][][[a, b]][--][run]"
    tandem.call(f"exec {options} -- sh -c 'kill -TERM $$'", status=-signal.SIGTERM)
    tandem.fails(f"exec {options} -- no-such-program", "no-such-program", status=127)


def test_no_optimise_reaches_the_programs_engine(tandem):
    assert tandem.call("exec --no-optimise -- printenv TANDEM_OPTIMISE").stdout == "0\n"


def test_a_signal_reaches_the_program_and_the_report_is_still_written(tandem):
    command = tandem.command("exec --report report.json -- sh -c 'echo started; exec sleep 600'")
    with subprocess.Popen(command, stdout=subprocess.PIPE) as running:
        running.stdout.readline()
        running.terminate()

    assert running.returncode == -signal.SIGTERM
    assert tandem.reports() == {"devices": [], "kernels": []}


@pytest.mark.parametrize(
    ("line", "word"),
    [
        ("exec", "--"),
        ("exec clinfo", "--"),
        ("exec --devices nonsense -- touch ran", "nonsense"),
        ("exec --split 1,1,1 -- touch ran", "3 weights"),
        ("exec --split 1,x -- touch ran", "--split"),
        ("exec --report absent/report.json -- touch ran", "absent"),
    ],
)
def test_a_mistake_is_found_before_the_program_starts(tandem, line, word):
    tandem.fails(line, word)


def test_tandem_itself_sees_the_real_devices_under_exec(tandem):
    own = shlex.quote(os.environ["TANDEM_PROGRAM"])

    nested = tandem.call(f"exec -- {own} exec -- {own} devices --json")

    assert nested.stdout == tandem.call("devices --json").stdout


def test_the_driver_can_be_registered_beside_the_others(tandem, monkeypatch):
    driver = Path(os.environ["TANDEM_PROGRAM"]).with_name("libtandem_icd.so")
    Path("tandem.icd").write_text(f"{driver}\n")
    Path("pocl.icd").write_text(Path("/etc/OpenCL/vendors/pocl.icd").read_text())
    monkeypatch.setenv("OCL_ICD_VENDORS", str(Path.cwd()))

    output = subprocess.check_output(shlex.split(CLIENT), text=True)

    assert output == "Tandem\nPortable Computing Language\n"
    assert len(json.loads(tandem.call("devices --json").stdout)) == 2
    assert tandem.call(f"exec -- {CLIENT}").stdout == "Tandem\n"


def test_it_works_where_the_cache_cannot_be_written(tandem, monkeypatch):
    monkeypatch.setenv("TANDEM_CACHE_DIR", "/dev/null/cache")

    assert tandem.call(f"exec -- {CLIENT}").stdout == "Tandem\n"


def test_with_no_real_device_the_program_finds_none_and_is_told_why(tandem, monkeypatch):
    monkeypatch.setenv("OCL_ICD_VENDORS", str(Path.cwd()))

    result = tandem.call(f"exec -- {CLIENT}", status=1)

    assert "tandem doctor" in result.stderr
    assert "clGetDeviceIDs" in result.stderr
