using System.Runtime.InteropServices;

namespace Tandem;

/// <summary>A native object, freed once it is disposed or collected and no call uses it.</summary>
internal sealed class Handle : SafeHandle
{
    private readonly Action<nint> free;

    public Handle(nint address, Action<nint> free) : base(0, ownsHandle: true)
    {
        this.free = free;
        SetHandle(address);
    }

    public override bool IsInvalid => handle == 0;

    protected override bool ReleaseHandle()
    {
        free(handle);
        return true;
    }
}
