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
    public enum Role { NullBuffer, In, Out, InOut, Value, Local }
    public enum StepKind { Map, Filter, Skip, Take }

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
        public bool SpareBattery, NoDiskCache;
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
    }

    public struct Grid
    {
        public int Dimensions;
        public fixed long Size[3], Local[3], Offset[3];
    }

    public const long HaloWraps = long.MinValue;

    public struct Reach
    {
        public ReachKind Kind;
        public Reduction Reduction;
        public long Step, Halo, Planes, Stride;
        public nint Counter, Touches, Context;
    }

    public struct Argument
    {
        public Role Role;
        public Data Data;
        public Reach Reach;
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

    public struct Function
    {
        public byte* Text, Definitions;
        public Capture* Captures;
        public nint CaptureCount;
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

    [DllImport(Library)] public static extern nint tandem_last_error();
    [DllImport(Library)] public static extern Status tandem_list_devices(Devices** devices);
    [DllImport(Library)] public static extern void tandem_devices_free(Devices* devices);
    [DllImport(Library)] public static extern Status tandem_engine_create(
        EngineOptions* options, nint* engine);
    [DllImport(Library)] public static extern Status tandem_engine_devices(
        nint engine, Devices** devices);
    [DllImport(Library)] public static extern void tandem_engine_free(nint engine);
    [DllImport(Library)] public static extern Status tandem_array_create(
        nint engine, Type type, nint elementSize, nint count, nint* array);
    [DllImport(Library)] public static extern void tandem_array_free(nint array);
    [DllImport(Library)] public static extern Status tandem_view_create(
        nint array, Access access, nint first, nint count, nint* view);
    [DllImport(Library)] public static extern void* tandem_view_data(nint view);
    [DllImport(Library)] public static extern void tandem_view_free(nint view);
    [DllImport(Library)] public static extern void tandem_report_free(Report* report);
    [DllImport(Library)] public static extern Status tandem_stop_create(nint* stop);
    [DllImport(Library)] public static extern void tandem_stop_request(nint stop);
    [DllImport(Library)] public static extern void tandem_stop_free(nint stop);
    [DllImport(Library)] public static extern Status tandem_compile(
        nint engine, byte* source, byte* name, byte* buildOptions, nint* kernel);
    [DllImport(Library)] public static extern void tandem_kernel_free(nint kernel);
    [DllImport(Library)] public static extern Status tandem_check_fields(
        nint kernel, nint position, Field* fields, nint count);
    [DllImport(Library)] public static extern Status tandem_run(
        nint engine, RunOptions* options, nint kernel, Grid* grid, Argument* arguments, nint count);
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
