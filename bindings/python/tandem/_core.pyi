from collections.abc import Callable, Iterable
from typing import Any, ClassVar, Literal, SupportsIndex, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray
from typing_extensions import Buffer, Unpack

from .algorithms import Output
from .options import RunOptions
from .pipeline import Combiner, Number, Step

class Error(RuntimeError): ...
class ArgumentError(Error, ValueError): ...
class BuildError(Error): ...
class DeviceError(Error): ...
class VerifyError(Error): ...
class Cancelled(Error): ...

class Device:
    index: int
    id: str
    name: str
    vendor: Literal["Intel", "NVIDIA", "AMD", "other"]
    kind: Literal["iGPU", "dGPU", "CPU", "other"]
    platform: str
    driver_version: str
    memory_bytes: int
    compute_units: int
    has_double: bool
    has_half: bool
    duplicate_of: str

def list_devices() -> list[Device]: ...

class DeviceReport:
    id: str
    name: str
    items: int
    bytes_in: int
    bytes_out: int
    busy_seconds: float
    error: str

class Report:
    seconds: float
    reason: str
    limit: Literal["launch", "build", "transfer", "compute"]
    advice: str
    devices: list[DeviceReport]

class Memory:
    """An array argument. Each method returns a copy with one more promise about its reach."""

    def per_item(self, k: int = 1) -> Memory: ...
    def per_row(self, pitch: int) -> Memory: ...
    def per_group(self, k: int = 1) -> Memory: ...
    def halo(self, radius: int) -> Memory: ...
    def wrapping_halo(self, radius: int) -> Memory: ...
    def planes(self, count: int, stride: int) -> Memory: ...
    def reduced(self, op: Literal["sum", "min", "max", "or", "and", "xor"]) -> Memory: ...
    def appended(self, counter: Output | Memory | int, k: int = 1) -> Memory: ...
    def touches(self, function: Callable[..., Iterable[tuple[int, int]]]) -> Memory:
        """The function takes a range of ids for each dimension, and gives (begin, end) pairs."""

def in_(data: Resident | ArrayLike) -> Memory: ...
def out(data: Output | Buffer) -> Memory: ...
def inout(data: Output | Buffer) -> Memory: ...

class Local: ...

def local(dtype: DTypeLike, count: int) -> Local: ...

class Grid:
    def __init__(self, *size: SupportsIndex) -> None: ...
    def local(self, *size: SupportsIndex) -> Grid: ...
    def offset(self, *first: SupportsIndex) -> Grid: ...

class Stop:
    """Lets any thread end the runs that were given it, with Cancelled."""

    def request(self) -> None: ...

class Kernel:
    @property
    def name(self) -> str: ...
    def wait_until_built(self) -> None: ...

class Event:
    """Stands for one queued command. Dropping it neither waits for the command nor cancels it."""

    def wait(self) -> None:
        """Returns when the command has ended, and raises its error if it failed."""
    def ready(self) -> bool:
        """Whether the command has ended, well or badly."""
    def report(self) -> Report:
        """Waits as `wait` does, and says who did what."""
    def then(self, callback: Callable[[Event], object]) -> None:
        """Calls back on a thread of the engine when the command ends, or at once if it has."""

class Engine:
    def __init__(
        self,
        devices: str = "",
        *,
        max_cpu_threads: int = 0,
        spare_battery: bool = False,
        device_memory_budget: int = 0,
        in_place: bool = True,
        disk_cache: bool = True,
        infer_reaches: bool = True,
    ) -> None: ...
    def devices(self) -> list[Device]: ...
    def compile(self, source: str, name: str, options: str = "") -> Kernel: ...
    def run(
        self,
        kernel: Kernel,
        grid: Grid | SupportsIndex | tuple[SupportsIndex, ...],
        *arguments: Memory | Local | ArrayLike | None,
        **options: Unpack[RunOptions],
    ) -> Report: ...
    def enqueue(
        self,
        kernel: Kernel,
        grid: Grid | SupportsIndex | tuple[SupportsIndex, ...],
        /,
        *arguments: Memory | Local | ArrayLike | None,
        **options: Unpack[RunOptions],
    ) -> Event:
        """`run` without the wait. It keeps the arguments alive until the command has ended."""
    def enqueue_copy(self, source: Resident | ArrayLike, target: Output | Buffer) -> Event:
        """Copies between arrays of one dtype and size, in C order, without waiting."""
    def finish(self) -> None:
        """Waits for the commands so far and their callbacks. Raises the first unseen error."""

# The rest serves the package's own modules.

class Access:
    read: ClassVar[Access]
    write: ClassVar[Access]
    overwrite: ClassVar[Access]

class ViewBlock:
    def __init__(self, array: Resident, access: Access, /) -> None: ...
    def __enter__(self) -> NDArray[Any]: ...
    def __exit__(self, *exception: object) -> None: ...

class Resident:
    @overload
    def __init__(self, engine: Engine, count: int, dtype: np.dtype[Any], /) -> None: ...
    @overload
    def __init__(self, whole: Resident, first: int, count: int, /) -> None: ...
    def _view(self, dtype: np.dtype[Any], access: Access, /) -> NDArray[Any]: ...

def reduce(
    options: RunOptions, engine: Engine, steps: tuple[Step, ...], op: Combiner, stated: bool, /
) -> Any: ...
def count(options: RunOptions, engine: Engine, steps: tuple[Step, ...], /) -> int: ...
def min_max(
    options: RunOptions, engine: Engine, steps: tuple[Step, ...], /
) -> tuple[Any, Any, int, int] | None: ...
def store(
    options: RunOptions, engine: Engine, steps: tuple[Step, ...], output: Output, /
) -> Report: ...
def copy(
    options: RunOptions, engine: Engine, steps: tuple[Step, ...], output: Output, /
) -> int: ...
def collect(options: RunOptions, engine: Engine, steps: tuple[Step, ...], /) -> NDArray[Any]: ...
def scan(
    options: RunOptions,
    engine: Engine,
    steps: tuple[Step, ...],
    output: Output,
    inclusive: bool,
    op: Combiner,
    initial: Number | None,
    /,
) -> Report: ...
def histogram(
    options: RunOptions,
    engine: Engine,
    steps: tuple[Step, ...],
    counts: Output,
    low: float,
    high: float,
    /,
) -> Report: ...
def sort(
    options: RunOptions, engine: Engine, keys: Output, values: Output | None, descending: bool, /
) -> Report: ...
def fill(options: RunOptions, engine: Engine, output: Output, value: Number, /) -> Report: ...
def iota(options: RunOptions, engine: Engine, output: Output, first: Number, /) -> Report: ...
def random(
    options: RunOptions, engine: Engine, output: Output, normal: bool, seed: int, /
) -> Report: ...
