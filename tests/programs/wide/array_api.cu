// Arrays and texture and surface objects in both APIs: what is refused, what is reported back, and
// every kind of copy.
// flags: -lcuda
#include <cuda.h>

#include <numeric>

#include "../common.h"

#define SHOW(...) printf("%s: %d\n", #__VA_ARGS__, int(__VA_ARGS__))

static const cudaChannelFormatDesc BYTE = {8, 0, 0, 0, cudaChannelFormatKindUnsigned};
static const cudaChannelFormatDesc INT = {32, 0, 0, 0, cudaChannelFormatKindSigned};
static const cudaChannelFormatDesc FLOAT = {32, 0, 0, 0, cudaChannelFormatKindFloat};

static cudaArray_t make(cudaChannelFormatDesc format, cudaExtent size, unsigned flags = 0) {
  cudaArray_t array;
  CHECK(cudaMalloc3DArray(&array, &format, size, flags));
  return array;
}

static void describe(cudaArray_t array) {
  cudaChannelFormatDesc f;
  cudaExtent size;
  unsigned flags;
  CUDA_ARRAY3D_DESCRIPTOR d;
  CHECK(cudaArrayGetInfo(&f, &size, &flags, array));
  cuArray3DGetDescriptor(&d, CUarray(array));
  printf("  %d %d %d %d kind %d, %zu %zu %zu, flags %u; format %d x %u, %zu %zu %zu, flags %u\n",
         f.x, f.y, f.z, f.w, f.f, size.width, size.height, size.depth, flags, d.Format,
         d.NumChannels, d.Width, d.Height, d.Depth, d.Flags);
}

static int shape(cudaExtent size, unsigned flags = 0, cudaChannelFormatDesc format = BYTE) {
  cudaArray_t array;
  cudaError_t status = cudaMalloc3DArray(&array, &format, size, flags);
  if (status || !array) return status ? status : -1;
  describe(array);
  return cudaFreeArray(array);
}

static int format(int x, int y, int z, int w, int kind) {
  return shape({4, 4, 0}, 0, {x, y, z, w, cudaChannelFormatKind(kind)});
}

static void allocation() {
  SHOW(shape({0, 0, 0}));
  SHOW(shape({7, 0, 0}));
  SHOW(shape({7, 0, 2}));
  SHOW(shape({7, 0, 2}, cudaArrayLayered));
  SHOW(shape({7, 3, 0}, cudaArrayLayered));
  SHOW(shape({4, 4, 6}, cudaArrayCubemap));
  SHOW(shape({4, 5, 6}, cudaArrayCubemap));
  SHOW(shape({4, 4, 12}, cudaArrayCubemap));
  SHOW(shape({4, 4, 12}, cudaArrayCubemap | cudaArrayLayered));
  SHOW(shape({4, 4, 8}, cudaArrayCubemap | cudaArrayLayered));
  SHOW(shape({4, 4, 0}, cudaArrayTextureGather | cudaArraySurfaceLoadStore));
  SHOW(shape({4, 4, 2}, cudaArrayTextureGather));
  SHOW(shape({4, 4, 0}, 0x1000));
  SHOW(shape({131072, 0, 0}));
  SHOW(shape({131073, 0, 0}));
  SHOW(shape({32769, 0, 0}, cudaArraySurfaceLoadStore));
  SHOW(shape({1, 65537, 0}));
  SHOW(shape({16385, 1, 1}));
  SHOW(shape({1, 1, 32768}));
  SHOW(shape({1, 1, 2049}, cudaArrayLayered));
  SHOW(format(16, 16, 0, 0, cudaChannelFormatKindFloat));
  SHOW(format(8, 0, 0, 0, cudaChannelFormatKindFloat));
  SHOW(format(8, 8, 8, 0, cudaChannelFormatKindUnsigned));
  SHOW(format(8, 16, 0, 0, cudaChannelFormatKindUnsigned));
  SHOW(format(64, 0, 0, 0, cudaChannelFormatKindSigned));
  SHOW(format(8, 0, 0, 0, cudaChannelFormatKindNone));
  SHOW(format(16, 16, 0, 0, cudaChannelFormatKindSignedNormalized16X2));
  SHOW(format(8, 0, 0, 0, cudaChannelFormatKindUnsignedNormalized8X4));
  SHOW(format(10, 10, 10, 2, cudaChannelFormatKindUnsignedNormalized1010102));
  SHOW(cudaFreeArray(nullptr));
  SHOW(cudaFreeMipmappedArray(nullptr));
  SHOW(cuArrayDestroy(nullptr));

  CUarray array;
  CUDA_ARRAY_DESCRIPTOR flat = {5, 3, CU_AD_FORMAT_HALF, 3};
  SHOW(cuArrayCreate(&array, &flat));
  flat.NumChannels = 4;
  SHOW(cuArrayCreate(&array, &flat));
  describe(cudaArray_t(array));
  SHOW(cuArrayGetDescriptor(&flat, CUarray(make(INT, {2, 3, 4}))));
}

static void mipmaps() {
  cudaMipmappedArray_t mipmap;
  cudaArray_t level, again;
  SHOW(cudaMallocMipmappedArray(&mipmap, &INT, {20, 6, 3}, 99, cudaArrayLayered));
  for (unsigned i : {1, 4}) {
    CHECK(cudaGetMipmappedArrayLevel(&level, mipmap, i));
    describe(level);
  }
  SHOW(cudaGetMipmappedArrayLevel(&again, mipmap, 5));
  SHOW(cudaGetMipmappedArrayLevel(&again, mipmap, 4) == cudaSuccess && again == level);
  SHOW(cudaFreeMipmappedArray(mipmap));
  SHOW(cudaMallocMipmappedArray(&mipmap, &INT, {4, 4, 16}, 0));
  SHOW(cudaGetMipmappedArrayLevel(&level, mipmap, 1));
  SHOW(cudaMallocMipmappedArray(&mipmap, &INT, {4, 4, 16}, 5));
  SHOW(cudaGetMipmappedArrayLevel(&level, mipmap, 3));
  describe(level);
}

static cudaResourceDesc over(cudaArray_t array) {
  cudaResourceDesc resource = {};
  resource.res.array.array = array;
  return resource;
}

static cudaResourceDesc linear(void *memory, size_t bytes, cudaChannelFormatDesc f = FLOAT) {
  cudaResourceDesc resource = {cudaResourceTypeLinear};
  resource.res.linear = {memory, f, bytes};
  return resource;
}

static cudaResourceDesc pitched(void *memory, size_t width, size_t height, size_t pitch) {
  cudaResourceDesc resource = {cudaResourceTypePitch2D};
  resource.res.pitch2D = {memory, FLOAT, width, height, pitch};
  return resource;
}

static int sample(cudaResourceDesc resource, int filter = 0, int read = 0, int address = 0) {
  cudaTextureDesc d = {
      {cudaTextureAddressMode(address)}, cudaTextureFilterMode(filter), cudaTextureReadMode(read)};
  cudaTextureObject_t object;
  if (cudaError_t status = cudaCreateTextureObject(&object, &resource, &d, nullptr)) return status;
  CUDA_TEXTURE_DESC driver;
  cudaResourceDesc back;
  CHECK(cudaGetTextureObjectTextureDesc(&d, object));
  CHECK(cudaGetTextureObjectResourceDesc(&back, object));
  cuTexObjectGetTextureDesc(&driver, object);
  printf("  type %d, same %d, address %d, filter %d, read %d, flags %u\n", back.resType,
         back.res.array.array == resource.res.array.array, d.addressMode[0], d.filterMode,
         d.readMode, driver.flags);
  return cudaDestroyTextureObject(object);
}

static void objects() {
  Buffer<char> buffer(4096);
  char *memory = buffer;
  cudaArray_t bytes = make(BYTE, {4, 4, 0}), ints = make(INT, {4, 4, 0});
  cudaArray_t floats = make(FLOAT, {4, 4, 0}, cudaArraySurfaceLoadStore);
  SHOW(sample(over(bytes)));
  SHOW(sample(over(bytes), 1, 0));
  SHOW(sample(over(bytes), 1, 1));
  SHOW(sample(over(ints), 0, 1));
  SHOW(sample(over(ints), 1, 0));
  SHOW(sample(over(floats), 1, 0, 2));
  SHOW(sample(over(floats), 0, 1));
  SHOW(sample(over(nullptr)));
  SHOW(sample(linear(memory, 100)));
  SHOW(sample(linear(memory, 100), 1));
  SHOW(sample(linear(memory, 100, INT), 1));
  SHOW(sample(linear(memory + 4, 100)));
  SHOW(sample(linear(memory + 32, 100)));
  SHOW(sample(linear(memory, 0)));
  SHOW(sample(linear(nullptr, 100)));
  SHOW(sample(linear(memory, size_t(1) << 31)));
  SHOW(sample(pitched(memory, 5, 3, 32)));
  SHOW(sample(pitched(memory, 5, 3, 20)));
  SHOW(sample(pitched(memory, 9, 3, 32)));
  SHOW(sample(pitched(memory + 32, 5, 3, 32)));
  SHOW(sample(pitched(memory, 0, 3, 32)));
  SHOW(cudaDestroyTextureObject(0));
  SHOW(cudaDestroySurfaceObject(0));

  cudaResourceDesc resource = linear(memory, 100);
  cudaSurfaceObject_t surface;
  SHOW(cudaCreateSurfaceObject(&surface, &resource));
  resource = over(ints);
  SHOW(cudaCreateSurfaceObject(&surface, &resource));
  resource = over(floats);
  SHOW(cudaCreateSurfaceObject(&surface, &resource));
  SHOW(cudaGetSurfaceObjectResourceDesc(&resource, surface) || resource.res.array.array != floats);

  cudaTextureDesc d = {};
  cudaTextureObject_t object;
  cudaResourceViewDesc view = {cudaResViewFormatUnsignedChar4, 4, 4};
  SHOW(cudaCreateTextureObject(&object, &resource, &d, &view));
  SHOW(cudaGetTextureObjectResourceViewDesc(&view, object) || view.width != 4);
  view.format = cudaResViewFormatUnsignedChar2;
  SHOW(cudaCreateTextureObject(&object, &resource, &d, &view));
  view = {cudaResViewFormatFloat1, 3, 4};
  SHOW(cudaCreateTextureObject(&object, &resource, &d, &view));
  SHOW(cudaCreateTextureObject(&object, &resource, &d, nullptr));
  SHOW(cudaGetTextureObjectResourceViewDesc(&view, object));
  size_t width = 0;
  SHOW(cudaDeviceGetTexture1DLinearMaxWidth(&width, &FLOAT, 0));
  SHOW(width);
}

// Prints the result of a copy and a hash of the 8 by 4 integers that it left in the array.
static void show_copy(const char *label, int status, cudaArray_t array) {
  std::vector<int> texels(32);
  CHECK(cudaDeviceSynchronize());
  CHECK(cudaMemcpy2DFromArray(texels.data(), 32, array, 0, 0, 32, 4, cudaMemcpyDeviceToHost));
  printf("%d ", status);
  print_hash(label, texels);
}

#define COPY(...) show_copy(#__VA_ARGS__, __VA_ARGS__, a)
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

static void runtime_copies(cudaArray_t a, cudaArray_t b, int *host, int *device) {
  const cudaMemcpyKind up = cudaMemcpyHostToDevice, across = cudaMemcpyDeviceToDevice;
  COPY(cudaMemcpy2DToArray(a, 0, 0, host, 32, 32, 4, up));
  CHECK(cudaMemcpy2DToArray(b, 0, 0, host + 50, 32, 32, 4, up));
  COPY(cudaMemcpy2DToArrayAsync(a, 8, 1, device, 40, 12, 2, across));
  COPY(cudaMemcpy2DToArray(a, 24, 0, host, 32, 12, 1, up));
  COPY(cudaMemcpy2DToArray(a, 0, 3, host, 32, 12, 2, up));
  COPY(cudaMemcpy2DToArray(a, 0, 0, host, 8, 12, 2, up));
  COPY(cudaMemcpy2DToArray(a, 2, 0, host + 9, 32, 4, 1, up));
  COPY(cudaMemcpy2DToArray(a, 0, 0, host + 7, 32, 6, 1, up));
  COPY(cudaMemcpy2DToArray(a, 0, 0, host, 32, 0, 1, up));
  COPY(cudaMemcpy2DToArray(a, 0, 0, host, 32, 4, 1, cudaMemcpyDeviceToHost));
  COPY(cudaMemcpy2DToArray(nullptr, 0, 0, host, 32, 4, 1, up));
  COPY(cudaMemcpy2DArrayToArray(a, 4, 2, b, 16, 0, 16, 2));
  COPY(cudaMemcpyToArray(a, 20, 0, host + 20, 84, up));
  COPY(cudaMemcpyToArrayAsync(a, 0, 2, device, 64, cudaMemcpyDefault));
  COPY(cudaMemcpyArrayToArray(a, 8, 0, b, 20, 1, 60));
  std::vector<int> back(40);
  SHOW(cudaMemcpyFromArray(back.data(), a, 12, 1, 72, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpyFromArrayAsync(back.data() + 18, b, 0, 3, 32, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpy2DFromArrayAsync(back.data() + 26, 20, b, 4, 1, 8, 3, cudaMemcpyDeviceToHost));
  CHECK(cudaDeviceSynchronize());
  print_hash("read back", back);

  cudaMemcpy3DParms p = {};
  p.srcPtr = {host, 24, 6, 3};
  p.dstArray = a;
  p.dstPos = {5, 2, 0};
  p.extent = {3, 2, 1};
  p.kind = up;
  p.srcPos = {0, 1, 1};
  COPY(cudaMemcpy3D(&p));
  p.srcPos = {4, 1, 0};
  COPY(cudaMemcpy3D(&p));
  p.srcPos = {2, 0, 0};
  COPY(cudaMemcpy3D(&p));
  p.dstPos.x = 6;
  COPY(cudaMemcpy3D(&p));
  p.dstPos.x = 0;
  p.srcArray = b;
  p.kind = across;
  COPY(cudaMemcpy3D(&p));
  p.srcPtr = {};
  p.srcPos = {4, 1, 0};
  COPY(cudaMemcpy3DAsync(&p));
  p.srcArray = make(BYTE, {32, 4, 0});
  SHOW(cudaMemcpy3D(&p));
  SHOW(cudaMemcpyToArray(a, 0, 3, host, 36, up));
}

static void driver_copies(cudaArray_t a, cudaArray_t b, int *host, int *device) {
  CUarray line = CUarray(make(INT, {16, 0, 0})), other = CUarray(make(INT, {16, 0, 0}));
  std::vector<int> back(16);
  COPY(cudaMemcpy2DToArray(a, 0, 0, host, 32, 32, 4, cudaMemcpyHostToDevice));
  SHOW(cuMemcpyHtoA(line, 0, host, 64));
  SHOW(cuMemcpyDtoA(other, 0, CUdeviceptr(device + 30), 64));
  SHOW(cuMemcpyHtoAAsync(line, 8, host + 70, 8, nullptr));
  SHOW(cuMemcpyAtoA(line, 40, other, 4, 12));
  SHOW(cuMemcpyHtoA(line, 60, host, 8));
  SHOW(cuMemcpyAtoD(CUdeviceptr(device), line, 4, 48));
  SHOW(cuMemcpyAtoH(back.data(), line, 0, 64));
  print_hash("line", back);

  CUDA_MEMCPY2D flat = {};
  flat.srcMemoryType = CU_MEMORYTYPE_DEVICE;
  flat.srcDevice = CUdeviceptr(device);
  flat.srcPitch = 16;
  flat.dstMemoryType = CU_MEMORYTYPE_ARRAY;
  flat.dstArray = CUarray(a);
  flat.dstXInBytes = 12;
  flat.dstY = 1;
  flat.WidthInBytes = 16;
  flat.Height = 3;
  COPY(cuMemcpy2D(&flat));
  CUDA_MEMCPY3D box = {};
  box.srcMemoryType = box.dstMemoryType = CU_MEMORYTYPE_ARRAY;
  box.srcArray = CUarray(b);
  box.dstArray = CUarray(a);
  box.srcXInBytes = 20;
  box.WidthInBytes = 8;
  box.Height = 4;
  box.Depth = 1;
  COPY(cuMemcpy3D(&box));
  box.Depth = 2;
  COPY(cuMemcpy3D(&box));
}

int main() {
  atexit([] { cudaDeviceReset(); }); // frees the arrays
  allocation();
  mipmaps();
  objects();
  std::vector<int> host(128);
  std::iota(host.begin(), host.end(), 1000);
  Buffer<int> device(random_ints<int>(128, 0, 999, 1));
  cudaArray_t a = make(INT, {8, 4, 0}), b = make(INT, {8, 4, 0});
  runtime_copies(a, b, host.data(), device);
  driver_copies(a, b, host.data(), device);
}
