// Device printf: conversions, flags, widths, strings, return value, ordering across barriers and
// launches.
#include "../common.h"

__device__ const char *names[] = {"zero", "one", "two"};

__global__ void formats(int i, i64 big, float f, double d) {
  printf("no arguments\n");
  printf("int: %d %i %u %x %X %o\n", i, i, i, i, i, -i);
  printf("flags: [%6d] [%-6d] [%06d] [%+d] [% d] [%#x] [%.5d]\n", i, i, i, -i, -i, -i, i);
  printf("sizes: %hd %hu %ld %lld %llu %llx\n", short(i), (unsigned short)i, long(big), big,
         u64(big), u64(big));
  printf("float: %f %.2f [%10.3f] [%-8.1f] %e %G\n", f, f, f, f, f, f);
  printf("double: %.10f %.3E %g %a\n", d, d, d, d);
  printf("special: %f %f %g\n", d * 1e308, -d * 1e308, -0.0 * d);
  printf("text: %c%c [%s] [%8s] [%-8s] [%.2s] 100%%\n", 'o', 'k', names[0], names[1], names[2],
         names[0]);
  printf("mixed alignment: %c %f %d %lld %c %f\n", 'a', f, i, big, 'b', d);
  printf("one line ");
  printf("in two calls\n");
  int returned = printf("three arguments: %d %d %d\n", 1, 2, 3);
  printf("return value: %d\n", returned);
}

__global__ void in_turn() {
  for (int turn = 0; turn < 4; turn++) {
    if (threadIdx.x == 99 - turn * 30) printf("turn %d: thread %d\n", turn, threadIdx.x);
    __syncthreads();
  }
}

// The lines are identical, so their order does not matter.
__global__ void together() {
  if (threadIdx.x % 16 == 3) printf("same line from %d blocks\n", gridDim.x);
}

int main() {
  printf("host before\n");
  formats<<<1, 1>>>(-42, -1234567890123ll, 3.140625f, 1234.5625);
  SYNC();
  printf("host between\n");
  in_turn<<<1, 100>>>();
  SYNC();
  together<<<2, 40>>>();
  SYNC();
  printf("host after\n");
}
