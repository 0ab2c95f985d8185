// Prefix sums within a work-group, for the scan and the radix sort. OpenCL 1.2 has no shuffles, so
// the steps go through local memory.

// The sum of the values of the work-items before this one; `total` gets that of all work-items.
uint block_scan(uint value, uint *total, __local uint *sums) {
  int t = get_local_id(0);
  sums[t] = value;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int offset = 1; offset < THREADS; offset *= 2) {
    uint below = t >= offset ? sums[t - offset] : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    sums[t] += below;
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  *total = sums[THREADS - 1];
  return sums[t] - value;
}

// One work-group scans a short array, whose length is a multiple of THREADS.
__kernel void scan_in_place(int n, __global uint *data) {
  __local uint sums[THREADS];
  uint carry = 0, total;
  for (int start = 0; start < n; start += THREADS) {
    int i = start + get_local_id(0);
    data[i] = carry + block_scan(data[i], &total, sums);
    carry += total;
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}
