// A probe that finds warps whose accesses do not start on a 128-byte line, and so touch one line
// more than they need.
//
//   nvcc -ptx -rdc=true $(pkg-config --cflags margay) misaligned.cu
//   margay run --probes misaligned.ptx --counts counts.tsv ./app
#include <margay/probe.h>

static __device__ bool is_first_lane() {
  unsigned before;
  asm("mov.u32 %0, %%lanemask_lt;" : "=r"(before));
  return !(__activemask() & before);
}

MARGAY_AT_ACCESS(warps)(const void *, unsigned, bool) {
  return is_first_lane();
}

MARGAY_AT_ACCESS(off_line)(const void *address, unsigned, bool) {
  return is_first_lane() && reinterpret_cast<size_t>(address) % 128 != 0;
}
