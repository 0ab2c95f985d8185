// Surface objects: 2-D and 3-D reads and writes, boundary modes, and a texture over a written
// surface.
#include "../common.h"

constexpr int W = 20, H = 12, D = 3;

__global__ void paint(cudaSurfaceObject_t image) {
  int x = threadIdx.x, y = threadIdx.y;
  surf2Dwrite(make_uchar4(x * 9, y * 17, x ^ y, 255 - x), image, x * sizeof(uchar4), y);
}

__global__ void stack(cudaSurfaceObject_t image, cudaSurfaceObject_t volume) {
  int x = threadIdx.x, y = threadIdx.y, z = blockIdx.x;
  uchar4 p = surf2Dread<uchar4>(image, (W - 1 - x) * sizeof(uchar4), y);
  surf3Dwrite(p.x * (z + 1) + p.y * 256 - p.z * p.w, volume, x * sizeof(int), y, z);
}

__global__ void beyond_edges(cudaSurfaceObject_t volume, cudaTextureObject_t texture, int *out) {
  int x = int(threadIdx.x) - 4, y = int(threadIdx.y) - 2, i = threadIdx.y * 32 + threadIdx.x;
  out[i] = surf3Dread<int>(volume, x * 4, y, 1, cudaBoundaryModeClamp);
  out[512 + i] = surf3Dread<int>(volume, x * 4, y, 2, cudaBoundaryModeZero);
  uchar4 p = tex2D<uchar4>(texture, x + 0.5f, y + 0.5f);
  out[1024 + i] = p.x + p.y * 3 + p.z * 5 + p.w * 7;
}

static cudaResourceDesc make_array(cudaChannelFormatDesc format, size_t depth) {
  cudaResourceDesc resource = {};
  resource.resType = cudaResourceTypeArray;
  CHECK(cudaMalloc3DArray(&resource.res.array.array, &format, make_cudaExtent(W, H, depth),
                          cudaArraySurfaceLoadStore));
  return resource;
}

int main() {
  cudaResourceDesc flat = make_array(cudaCreateChannelDesc<uchar4>(), 0),
                   deep = make_array(cudaCreateChannelDesc<int>(), D);
  cudaSurfaceObject_t image, volume;
  cudaTextureObject_t texture;
  cudaTextureDesc description = {};
  description.addressMode[0] = description.addressMode[1] = cudaAddressModeClamp;
  CHECK(cudaCreateSurfaceObject(&image, &flat));
  CHECK(cudaCreateSurfaceObject(&volume, &deep));
  CHECK(cudaCreateTextureObject(&texture, &flat, &description, nullptr));

  Buffer<int> out(3 * 512);
  paint<<<1, dim3(W, H)>>>(image);
  stack<<<D, dim3(W, H)>>>(image, volume);
  beyond_edges<<<1, dim3(32, 16)>>>(volume, texture, out);
  SYNC();

  std::vector<int> pixels(W * H), voxels(W * H * D);
  CHECK(cudaMemcpy2DFromArray(pixels.data(), W * 4, flat.res.array.array, 0, 0, W * 4, H,
                              cudaMemcpyDeviceToHost));
  cudaMemcpy3DParms copy = {};
  copy.srcArray = deep.res.array.array;
  copy.dstPtr = make_cudaPitchedPtr(voxels.data(), W * 4, W, H);
  copy.extent = make_cudaExtent(W, H, D);
  copy.kind = cudaMemcpyDeviceToHost;
  CHECK(cudaMemcpy3D(&copy));
  print_hash("2-D write", pixels);
  print_hash("2-D read, 3-D write", voxels);
  print_rows({"boundary clamp", "boundary zero", "texture over surface"}, out.host());

  CHECK(cudaDestroyTextureObject(texture));
  CHECK(cudaDestroySurfaceObject(image));
  CHECK(cudaDestroySurfaceObject(volume));
  CHECK(cudaFreeArray(flat.res.array.array));
  CHECK(cudaFreeArray(deep.res.array.array));
}
