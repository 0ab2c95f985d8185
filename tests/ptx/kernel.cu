// What the tests of fat binaries and cubins are built from.
__device__ int factor = 3;

extern "C" __global__ void scale(int *values) {
  values[threadIdx.x] *= factor;
}
