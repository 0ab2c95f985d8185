// Pitched, 2-D and 3-D copies, memset, and pinned, mapped and registered host memory.
#include "../common.h"

constexpr int W = 37, H = 11, D = 5;
constexpr size_t ROW = W * sizeof(int);

__global__ void stamp(char *base, size_t pitch) {
  int *row = reinterpret_cast<int *>(base + (blockIdx.y * H + blockIdx.x) * pitch);
  row[threadIdx.x] += blockIdx.y * 1000000 + blockIdx.x * 10000 + threadIdx.x * 100;
}

__global__ void triple(int *values) {
  values[threadIdx.x] *= 3;
}

int main() {
  auto source = random_ints<int>(W * H * D, 0, 99, 1);
  std::vector<int> plane(W * H), volume(W * H * D);

  char *pitched;
  size_t pitch;
  CHECK(cudaMallocPitch(&pitched, &pitch, ROW, H));
  CHECK(cudaMemcpy2D(pitched, pitch, source.data(), ROW, ROW, H, cudaMemcpyHostToDevice));
  stamp<<<H, W>>>(pitched, pitch);
  CHECK(cudaMemcpy2D(plane.data(), ROW, pitched, pitch, ROW, H, cudaMemcpyDeviceToHost));
  print_hash("pitched round trip", plane);
  CHECK(cudaMemset2D(pitched + 2 * pitch + 8, pitch, 0x5a, 21, 4));
  CHECK(cudaMemcpy2D(pitched + 8 * pitch, pitch, pitched + 4, pitch, 40, 3,
                     cudaMemcpyDeviceToDevice));
  CHECK(cudaMemcpy2D(plane.data(), ROW, pitched, pitch, ROW, H, cudaMemcpyDefault));
  print_hash("2-D memset and device copy", plane);

  cudaPitchedPtr box;
  cudaExtent whole = make_cudaExtent(ROW, H, D);
  CHECK(cudaMalloc3D(&box, whole));
  CHECK(cudaMemset3D(box, 1, whole));
  cudaMemcpy3DParms in = {}, out = {};
  in.srcPtr = make_cudaPitchedPtr(source.data(), ROW, ROW, H);
  in.srcPos = make_cudaPos(8, 1, 0);
  in.dstPtr = box;
  in.dstPos = make_cudaPos(20, 3, 2);
  in.extent = make_cudaExtent(64, 6, 3);
  in.kind = cudaMemcpyHostToDevice;
  CHECK(cudaMemcpy3D(&in));
  stamp<<<dim3(H, D), W>>>((char *)box.ptr, box.pitch);
  out.srcPtr = box;
  out.dstPtr = make_cudaPitchedPtr(volume.data(), ROW, ROW, H);
  out.extent = whole;
  out.kind = cudaMemcpyDeviceToHost;
  CHECK(cudaMemcpy3D(&out));
  print_hash("3-D sub-box", volume);

  int *pinned, *alias;
  Buffer<int> linear(source);
  CHECK(cudaHostAlloc(&pinned, 256 * sizeof(int), cudaHostAllocMapped));
  CHECK(cudaMemset((char *)linear.ptr + 3, 0x1ee, 101));
  CHECK(cudaMemcpyAsync(pinned, linear, 256 * sizeof(int), cudaMemcpyDeviceToHost));
  SYNC();
  print_hash("unaligned memset, pinned copy", pinned, 256);
  for (int i = 0; i < 256; i++) pinned[i] = i;
  CHECK(cudaHostGetDevicePointer(&alias, pinned, 0));
  triple<<<1, 256>>>(alias);
  SYNC();
  print_hash("mapped", pinned, 256);

  int *page = static_cast<int *>(aligned_alloc(4096, 4096));
  memcpy(page, source.data(), 4096);
  CHECK(cudaHostRegister(page, 4096, cudaHostRegisterMapped));
  CHECK(cudaHostGetDevicePointer(&alias, page, 0));
  triple<<<1, 1024>>>(alias);
  SYNC();
  print_hash("registered", page, 1024);

  cudaPointerAttributes device, host, plain;
  CHECK(cudaPointerGetAttributes(&device, linear.ptr + 5));
  CHECK(cudaPointerGetAttributes(&host, pinned));
  CHECK(cudaPointerGetAttributes(&plain, source.data()));
  printf("pointer types: device %d, pinned %d, ordinary %d\n", device.type, host.type, plain.type);

  CHECK(cudaHostUnregister(page));
  free(page);
  CHECK(cudaFreeHost(pinned));
  CHECK(cudaFree(box.ptr));
  CHECK(cudaFree(pitched));
}
