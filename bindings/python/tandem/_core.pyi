from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import Future
from typing import Any, ClassVar, Literal, SupportsIndex, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray
from typing_extensions import Buffer, Unpack

from .algorithms import Output, Source
from .function import Combiner, Function, Number
from .options import RunOptions

_Items: TypeAlias = Grid | SupportsIndex | tuple[SupportsIndex, ...]
_Argument: TypeAlias = Memory | Local | Sampler | ArrayLike | None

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

class Piece:
    """A box of work-items: `get_global_id(d)` runs from `begin[d]` up to `end[d]`."""

    begin: list[int]
    end: list[int]

class Activity:
    stage: Literal["build", "upload", "kernel", "download", "merge"]
    begin_seconds: float
    end_seconds: float
    items: int

class Decision:
    kind: Literal["piece", "probe", "shrunk", "joined", "taken_back", "failed"]
    seconds: float
    items: int

class DeviceReport:
    id: str
    name: str
    items: int
    bytes_in: int
    bytes_out: int
    busy_seconds: float
    error: str
    pieces: list[Piece]
    timeline: list[Activity]
    decisions: list[Decision]

class Report:
    kernel: str
    seconds: float
    start_seconds: float
    expected_seconds: float
    reason: str
    limit: Literal["launch", "build", "transfer", "compute"]
    advice: str
    devices: list[DeviceReport]
    def _repr_svg_(self) -> str: ...

def to_svg(report: Report) -> str:
    """The run's timeline, as a picture."""

def to_trace(reports: Sequence[Report]) -> str:
    """The runs' timelines, as JSON that Perfetto opens."""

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
    def image(
        self,
        order: Literal["rgba", "rgb", "bgra", "bgr"] = "rgba",
        *,
        packed: bool = False,
        normalized: bool = False,
    ) -> Memory:
        """Says what an image's shape and dtype do not. `packed`: each 32-bit integer is a pixel."""

def in_(data: Resident | ArrayLike) -> Memory: ...
def out(data: Output | Buffer) -> Memory: ...
def inout(data: Output | Buffer) -> Memory: ...

class Sampler:
    def __init__(
        self,
        normalized_coordinates: bool = False,
        edge: Literal[
            "none", "clamp_to_edge", "clamp", "repeat", "mirrored_repeat"
        ] = "clamp_to_edge",
        filter: Literal["nearest", "linear"] = "nearest",
    ) -> None: ...

class Local: ...

def local(dtype: DTypeLike, count: int) -> Local: ...

class Grid:
    def __init__(self, *size: SupportsIndex) -> None: ...
    def local(self, *size: SupportsIndex) -> Grid: ...
    def offset(self, *first: SupportsIndex) -> Grid: ...

class Stop:
    """Lets any thread end the runs that were given it, with Cancelled."""

    def request(self) -> None: ...

class Parameter:
    name: str
    kind: Literal[
        "value",
        "global",
        "constant",
        "local",
        "image2d",
        "image3d",
        "other_image",
        "sampler",
        "unsupported",
    ]
    type: str
    """Of the value, or of what a pointer points to, as the kernel spells it."""
    dtype: np.dtype[Any] | None
    size: int
    read_only: bool

class Kernel:
    @property
    def name(self) -> str: ...
    def parameters(self) -> list[Parameter]: ...
    def wait_until_built(self) -> None: ...

class Program:
    """A source, built once for all its kernels."""

    def kernel_names(self) -> list[str]: ...
    def kernel(self, name: str) -> Kernel: ...

class DevicePointer:
    """Byte `i` of an array is at `offset + i` of the `cl_mem` whose address is `buffer`."""

    buffer: int
    offset: int
    def __add__(self, size: int, /) -> DevicePointer: ...

class DevicePiece:
    """One piece of a Routine's grid, with its data on one device. Valid during the call."""

    begin: list[int]
    end: list[int]
    device: int
    queue: int
    """The address of an in-order `cl_command_queue`."""
    def array(self, position: int) -> DevicePointer: ...
    def enqueue(
        self, kernel: str, grid: _Items, *arguments: DevicePointer | Local | np.generic
    ) -> None:
        """Enqueues a kernel of the Routine's program. The arguments are not checked."""

class Routine:
    """Work that is balanced as a kernel is, but that a function enqueues for each piece."""

    def __init__(
        self,
        name: str,
        function: Callable[[DevicePiece], object],
        *,
        program: Program | None = None,
        divisible: bool = True,
        fills_outputs: bool = False,
    ) -> None: ...

class Pipeline:
    """A lazy sequence, made by `from_` or `indices`. It reads its arrays each time it is used."""

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type that holds all of an element's values."""
    @property
    def shape(self) -> tuple[int, ...]:
        """That of its first array, before any filter. `skip`, `take` and `adjacent` flatten it."""
    def zip(self, other: Source) -> Pipeline:
        """This one's values, then the other's. Both must have one length, and no filter."""
    def map(self, function: str | Function, dtype: DTypeLike | None = None) -> Pipeline:
        """The function's result, cast to `dtype`. With none, it must fit this sequence's."""
    def astype(self, dtype: DTypeLike) -> Pipeline: ...
    def filter(self, predicate: str | Function) -> Pipeline: ...
    def skip(self, count: SupportsIndex) -> Pipeline: ...
    def take(self, count: SupportsIndex) -> Pipeline: ...
    def adjacent(self) -> Pipeline:
        """Each element's values, then its successor's."""

def from_(source: Source, /, *others: Source) -> Pipeline: ...
def indices(count: SupportsIndex) -> Pipeline: ...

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
    def __await__(self) -> Generator[Any, None, Report]:
        """`report`, which lets asyncio's other tasks run meanwhile."""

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
        lenient: bool = False,
        optimise: bool = True,
        context: object = None,
    ) -> None: ...
    def devices(self) -> list[Device]: ...
    def build(self, source: str, options: str | Callable[[Device], str] = "") -> Program: ...
    def compile(
        self, source: str, name: str, options: str | Callable[[Device], str] = ""
    ) -> Kernel: ...
    def run(
        self,
        kernel: Kernel | Routine,
        grid: _Items,
        /,
        *arguments: _Argument,
        **options: Unpack[RunOptions],
    ) -> Report: ...
    def enqueue(
        self,
        kernel: Kernel | Routine,
        grid: _Items,
        /,
        *arguments: _Argument,
        **options: Unpack[RunOptions],
    ) -> Event:
        """`run` without the wait. It keeps the arguments alive until the command has ended."""
    def submit(
        self,
        kernel: Kernel | Routine,
        grid: _Items,
        /,
        *arguments: _Argument,
        **options: Unpack[RunOptions],
    ) -> Future[Report]:
        """`enqueue`, with a future in place of the event."""
    def explain(self, kernel: Kernel, grid: _Items, /, *arguments: _Argument) -> str:
        """Checks a launch, runs nothing, and says what a piece touches of each array."""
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
    def __init__(
        self, engine: Engine | None, shape: Sequence[int], dtype: np.dtype[Any], /
    ) -> None: ...
    @overload
    def __init__(self, whole: Resident, layout: NDArray[Any], /) -> None: ...
    @overload
    def __init__(
        self, engine: Engine, buffer: object, count: int, dtype: np.dtype[Any], /
    ) -> None: ...
    @property
    def _layout(self) -> NDArray[Any]: ...
    def _view(self, access: Access, /) -> NDArray[Any]: ...
    def settle(self) -> None:
        """Makes an adopted buffer the only copy, for the caller to read or change."""

def reduce(
    options: RunOptions, engine: Engine, source: Source, op: Combiner, dtype: DTypeLike | None, /
) -> Any: ...
def reduce_lines(
    options: RunOptions,
    engine: Engine,
    source: Source,
    op: Combiner,
    dtype: DTypeLike | None,
    lines: int,
    length: int,
    stride: int,
    positions: NDArray[np.int64] | None,
    /,
) -> NDArray[Any]: ...
def count(options: RunOptions, engine: Engine, source: Source, /) -> int: ...
def min_max(
    options: RunOptions, engine: Engine, source: Source, /
) -> tuple[Any, Any, int, int] | None: ...
def store(options: RunOptions, engine: Engine, source: Source, output: Output, /) -> Report: ...
def copy(options: RunOptions, engine: Engine, source: Source, output: Output, /) -> int: ...
def collect(options: RunOptions, engine: Engine, source: Source, /) -> NDArray[Any]: ...
def scan(
    options: RunOptions,
    engine: Engine,
    source: Source,
    output: Output,
    inclusive: bool,
    op: Combiner,
    initial: Number | None,
    /,
) -> Report: ...
def histogram(
    options: RunOptions,
    engine: Engine,
    source: Source,
    counts: Output,
    low: float,
    high: float,
    /,
) -> Report: ...
def sort(
    options: RunOptions, engine: Engine, keys: Output, values: Output | None, descending: bool, /
) -> Report: ...
def gemm(
    options: RunOptions,
    engine: Engine,
    a: ArrayLike,
    b: ArrayLike,
    c: Output,
    sizes: tuple[int, int, int],
    alpha: float,
    beta: float,
    /,
) -> Report: ...
def fill(options: RunOptions, engine: Engine, output: Output, value: Number, /) -> Report: ...
def iota(options: RunOptions, engine: Engine, output: Output, first: Number, /) -> Report: ...
def random(
    options: RunOptions, engine: Engine, output: Output, normal: bool, seed: int, /
) -> Report: ...
