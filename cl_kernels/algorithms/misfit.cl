// misfit.cl: for the generated test of whether a step's type holds its function's result.
// Needs: group.cl.

// A function's result is compared with itself in this type.
#ifdef cl_khr_fp64
typedef double WidestReal;
#else
typedef float WidestReal;
#endif

// Whether the set bits of `size` span no more than `bits`.
INLINED bool fits_significand(ulong size, int bits) {
  return size == 0 || size >> bits < (size & -size);
}
