using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

[assembly: DisableRuntimeMarshalling]

namespace Tandem;

/// <summary>tandem/tandem.h, under the same names.</summary>
internal static unsafe class Native
{
    private const string Library = "tandem";

    public enum Status { Ok, Argument, Build, Device, Verify, Cancelled, OutOfMemory }
    public enum Type { Bytes, I8, U8, I16, U16, I32, U32, I64, U64, F16, F32, F64, Bool }
    public enum Access { Read, Write, Overwrite }
    public enum ReachKind { Anywhere, PerItem, PerRow, PerGroup, Touches, Reduced, Appended }
    public enum Role { NullBuffer, In, Out, InOut, Value, Local, Sampler }
    public enum StepKind { Map, Filter, Skip, Take, Adjacent }

#pragma warning disable CS0649 // The library writes some of these fields, and others stay zero.
    public struct Device
    {
        public nuint Index;
        public nint Id, Name, Vendor, Kind, Platform, DriverVersion, DuplicateOf;
        public long MemoryBytes;
        public int ComputeUnits;
        public bool HasDouble, HasHalf;
    }

    public struct Field
    {
        public byte* Name;
        public nint Offset;
        public Type Type;
        public nint Count;
    }

    public struct Devices
    {
        public Device* Items;
        public nuint Count;
    }

    public struct EngineOptions
    {
        public byte* Devices;
        public ulong DeviceMemoryBudget;
        public uint MaxCpuThreads;
        public bool SpareBattery, NoDiskCache, NoInPlace, NoInferredReaches, Lenient, NoOptimise;
    }

    public struct Data
    {
        public Type Type;
        public nint ElementSize, Count;
        public void* Host;
        public nint Array;
    }

    public struct DeviceReport
    {
        public nint Id, Name, Error;
        public long Items, BytesIn, BytesOut;
        public double BusySeconds;
    }

    public struct Report
    {
        public double Seconds;
        public nint Reason;
        public DeviceReport* Devices;
        public nuint DeviceCount;
        public nint Limit, Advice;
    }

    public struct RunOptions
    {
        public double* Split;
        public nint SplitCount;
        public delegate* unmanaged<nint, double, void> Progress;
        public nint Context, Stop;
        public Report** Report;
        public bool Verify, Isolate;
        public nint* Device;
        public delegate* unmanaged<nint, long*, long*, void**, bool> Host;
    }

    public struct Parameter
    {
        public nint Name, Kind, TypeName;
        public Type Type;
        public int Lanes;
        public nint Size;
        public bool ReadOnly;
    }

    public struct Grid
    {
        public int Dimensions;
        public fixed long Size[3], Local[3], Offset[3];
    }

    public const long HaloWraps = long.MinValue;
    public const nint TouchesFailed = -1;

    public struct Reach
    {
        public ReachKind Kind;
        public Reduction Reduction;
        public long Step, Halo, Planes, Stride;
        public nint Counter;
        public delegate* unmanaged<nint, long*, long*, long*, nint, nint> Touches;
        public nint Context;
    }

    public struct Image
    {
        public nint Width, Height, Depth;
        public int Channels;
        public bool Normalized, Bgra, Packed;
        public nint RowPitch;
        public Type Type;
        public uint ObjectType, ChannelOrder, ChannelType;
    }

    public struct Sampler
    {
        public SamplerEdge Edge;
        public bool NormalizedCoordinates, Linear;
    }

    public struct Argument
    {
        public Role Role;
        public Data Data;
        public Reach Reach;
        public bool IsImage;
        public Image Image;
        public Sampler Sampler;
    }

    public struct Number
    {
        public Type Type;
        public ulong Bits;
    }

    public struct Capture
    {
        public byte* Name;
        public Number Value;
    }

    public struct Table
    {
        public byte* Name;
        public Data Elements;
    }

    public struct Function
    {
        public byte* Text, Definitions;
        public Capture* Captures;
        public nint CaptureCount;
        public Table* Tables;
        public nint TableCount;
    }

    public struct Step
    {
        public StepKind Kind;
        public Type Type;
        public Function Function;
        public long Count;
    }

    public struct Query
    {
        public Data* Inputs;
        public nint InputCount;
        public Step* Steps;
        public nint StepCount;
        public long Indices;
    }

    public struct Operator
    {
        public Reduction Reduction;
        public Function Function;
        public Number Identity;
    }

    public struct Extremes
    {
        public bool Found;
        public Number Min, Max;
        public long MinPosition, MaxPosition;
    }
#pragma warning restore CS0649

    public static string Text(nint utf8) => Marshal.PtrToStringUTF8(utf8)!;

    public static string TakeText(nint utf8)
    {
        var text = Text(utf8);
        tandem_text_free(utf8);
        return text;
    }

    /// <summary>Throws what a failure stands for. A cancellation names the options' token.</summary>
    public static void Check(Status status, Tandem.RunOptions? options = null)
    {
        if (status == Status.Ok) return;
        var message = Text(tandem_last_error());
        var token = options is { SecondCancellation.IsCancellationRequested: true }
            ? options.SecondCancellation
            : options?.Cancellation ?? default;
        throw status switch
        {
            Status.Argument => new ArgumentException(message),
            Status.Build => new BuildException(message),
            Status.Device => new DeviceException(message),
            Status.Verify => new VerifyException(message),
            Status.Cancelled => new OperationCanceledException(message, token),
            Status.OutOfMemory => new InsufficientMemoryException(message),
            _ => new TandemException(message),
        };
    }

    [DllImport(Library)] public static extern nint tandem_last_error();
    [DllImport(Library)] public static extern void tandem_text_free(nint text);
    [DllImport(Library)] public static extern Status tandem_list_devices(Devices** devices);
    [DllImport(Library)] public static extern void tandem_devices_free(Devices* devices);
    [DllImport(Library)] public static extern Status tandem_engine_create(
        EngineOptions* options, nint* engine);
    [DllImport(Library)] public static extern Status tandem_engine_devices(
        nint engine, Devices** devices);
    [DllImport(Library)] public static extern void tandem_engine_free(nint engine);
    [DllImport(Library)] public static extern Status tandem_array_create(
        nint engine, Type type, nint elementSize, nint count, nint* array);
    [DllImport(Library)] public static extern Status tandem_array_subspan(
        nint array, nint first, nint count, nint* part);
    [DllImport(Library)] public static extern void tandem_array_free(nint array);
    [DllImport(Library)] public static extern Status tandem_view_create(
        nint array, Access access, nint first, nint count, nint* view);
    [DllImport(Library)] public static extern void* tandem_view_data(nint view);
    [DllImport(Library)] public static extern void tandem_view_free(nint view);
    [DllImport(Library)] public static extern Status tandem_report_text(nint report, nint* text);
    [DllImport(Library)] public static extern Status tandem_report_svg(nint report, nint* svg);
    [DllImport(Library)] public static extern Status tandem_trace(nint* reports, nint count, nint* json);
    [DllImport(Library)] public static extern void tandem_report_free(Report* report);
    [DllImport(Library)] public static extern Status tandem_stop_create(nint* stop);
    [DllImport(Library)] public static extern void tandem_stop_request(nint stop);
    [DllImport(Library)] public static extern void tandem_stop_free(nint stop);
    [DllImport(Library)] public static extern Status tandem_build_per_device(
        nint engine, byte* source, nint* buildOptions, nint count, nint* program);
    [DllImport(Library)] public static extern nint tandem_program_kernel_name(nint program, nint position);
    [DllImport(Library)] public static extern Status tandem_program_kernel(nint program, byte* name, nint* kernel);
    [DllImport(Library)] public static extern void tandem_program_free(nint program);
    [DllImport(Library)] public static extern Parameter* tandem_kernel_parameter(nint kernel, nint position);
    [DllImport(Library)] public static extern Status tandem_kernel_wait_until_built(nint kernel);
    [DllImport(Library)] public static extern void tandem_kernel_free(nint kernel);
    [DllImport(Library)] public static extern Status tandem_check_fields(
        nint kernel, nint position, Field* fields, nint count);
    [DllImport(Library)] public static extern Status tandem_run(
        nint engine, RunOptions* options, nint kernel, Grid* grid, Argument* arguments, nint count);
    [DllImport(Library)] public static extern Status tandem_explain(
        nint engine, nint kernel, Grid* grid, Argument* arguments, nint count, nint* text);
    [DllImport(Library)] public static extern Status tandem_enqueue(
        nint engine, RunOptions* options, nint kernel, Grid* grid, Argument* arguments, nint count, nint* made);
    [DllImport(Library)] public static extern Status tandem_enqueue_copy(nint engine, Data from, Data to, nint* made);
    [DllImport(Library)] public static extern Status tandem_finish(nint engine);
    [DllImport(Library)] public static extern Status tandem_event_wait(nint command);
    [DllImport(Library)] public static extern Status tandem_event_ready(nint command, bool* ready);
    [DllImport(Library)] public static extern Status tandem_event_report(nint command, Report** report);
    [DllImport(Library)] public static extern Status tandem_event_then(
        nint command, delegate* unmanaged<nint, nint, void> callback, nint context);
    [DllImport(Library)] public static extern void tandem_event_free(nint command);
    [DllImport(Library)] public static extern Status tandem_gemm(
        nint engine, RunOptions* options, long m, long n, long k, double alpha, Data a, Data b, double beta, Data c);
    [DllImport(Library)] public static extern Status tandem_reduce(
        nint engine, RunOptions* options, Query* query, Operator* op, Number* total);
    [DllImport(Library)] public static extern Status tandem_count(
        nint engine, RunOptions* options, Query* query, long* count);
    [DllImport(Library)] public static extern Status tandem_min_max(
        nint engine, RunOptions* options, Query* query, Extremes* extremes);
    [DllImport(Library)] public static extern Status tandem_copy(
        nint engine, RunOptions* options, Query* query, Data output, long* count);
    [DllImport(Library)] public static extern Status tandem_collect(
        nint engine, RunOptions* options, Query* query,
        delegate* unmanaged<nint, long, void*> allocate, nint context);
    [DllImport(Library)] public static extern Status tandem_inclusive_scan(
        nint engine, RunOptions* options, Query* query, Data output, Operator* op);
    [DllImport(Library)] public static extern Status tandem_exclusive_scan(
        nint engine, RunOptions* options, Query* query, Data output, Number* initial, Operator* op);
    [DllImport(Library)] public static extern Status tandem_histogram(
        nint engine, RunOptions* options, Query* query, Data counts, double low, double high);
    [DllImport(Library)] public static extern Status tandem_sort(
        nint engine, RunOptions* options, Data keys, Data* values, bool descending);
    [DllImport(Library)] public static extern Status tandem_fill(
        nint engine, RunOptions* options, Data output, Number value);
    [DllImport(Library)] public static extern Status tandem_iota(
        nint engine, RunOptions* options, Data output, Number first);
    [DllImport(Library)] public static extern Status tandem_random_uniform(
        nint engine, RunOptions* options, Data output, long seed);
    [DllImport(Library)] public static extern Status tandem_random_normal(
        nint engine, RunOptions* options, Data output, long seed);
}
