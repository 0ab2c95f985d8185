// Texture objects: 1-D, 2-D, 3-D and layered arrays, linear memory, filtering and address modes.
#include "../common.h"

constexpr int SIDE = 8, N = 256;
enum Shape { LINE, PLANE, VOLUME, LAYERS, FETCH };

// Coordinates run from outside one edge to outside the other in quarter texels. Point samples are
// nudged off texel borders; linear samples get weights that the hardware's 8 fraction bits hold
// exactly.
__global__ void sample(cudaTextureObject_t texture, Shape shape, float nudge, float scale,
                       float *out) {
  int i = threadIdx.x;
  auto coordinate = [&](int k) { return ((k % 61 - 14) * 0.25f + nudge) * scale; };
  float x = coordinate(i), y = coordinate(i * 7 + i / 61), z = coordinate(i * 11 + 20);
  if (shape == LINE) out[i] = tex1D<float>(texture, x);
  if (shape == PLANE) out[i] = tex2D<float>(texture, x, y);
  if (shape == VOLUME) out[i] = tex3D<float>(texture, x, y, z);
  if (shape == LAYERS) out[i] = tex2DLayered<float>(texture, x, y, i % SIDE);
  if (shape == FETCH) out[i] = tex1Dfetch<float>(texture, i * 5 % N);
}

static void run(const char *label, const cudaResourceDesc &resource, Shape shape,
                cudaTextureAddressMode mode, bool linear,
                cudaTextureReadMode read = cudaReadModeElementType) {
  cudaTextureDesc description = {};
  for (auto &axis : description.addressMode) axis = mode;
  description.filterMode = linear ? cudaFilterModeLinear : cudaFilterModePoint;
  description.normalizedCoords = mode == cudaAddressModeWrap || mode == cudaAddressModeMirror;
  description.readMode = read;
  cudaTextureObject_t texture;
  CHECK(cudaCreateTextureObject(&texture, &resource, &description, nullptr));
  Buffer<float> out(N);
  sample<<<1, N>>>(texture, shape, linear ? 0 : 0.125f,
                   description.normalizedCoords ? 1.0f / SIDE : 1.0f, out);
  SYNC();
  CHECK(cudaDestroyTextureObject(texture));
  auto v = out.host();
  if (!linear && read == cudaReadModeElementType) return print_hash(label, v);
  double weighted = 0;
  for (int i = 0; i < N; i++) weighted += v[i] * (1 + i % 13);
  print_approx(label, weighted);
}

int main() {
  auto texels = random_ints<float>(SIDE * SIDE * SIDE, 1, 200, 1);
  const char *shapes[] = {"1-D", "2-D", "3-D", "layered"};
  const char *modes[] = {"wrap", "clamp", "mirror", "border"};
  cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();

  for (Shape shape : {LINE, PLANE, VOLUME, LAYERS}) {
    size_t height = shape == LINE ? 0 : SIDE, depth = shape >= VOLUME ? SIDE : 0;
    cudaArray_t array;
    CHECK(cudaMalloc3DArray(&array, &format, make_cudaExtent(SIDE, height, depth),
                            shape == LAYERS ? cudaArrayLayered : 0));
    cudaMemcpy3DParms copy = {};
    copy.srcPtr = make_cudaPitchedPtr(texels.data(), SIDE * sizeof(float), SIDE, SIDE);
    copy.dstArray = array;
    copy.extent = make_cudaExtent(SIDE, height ? height : 1, depth ? depth : 1);
    copy.kind = cudaMemcpyHostToDevice;
    CHECK(cudaMemcpy3D(&copy));

    cudaResourceDesc resource = {};
    resource.resType = cudaResourceTypeArray;
    resource.res.array.array = array;
    for (int mode = 0; mode < 4; mode++)
      for (bool linear : {false, true}) {
        char label[64];
        snprintf(label, sizeof label, "%s %s %s", shapes[shape], modes[mode],
                 linear ? "linear" : "point");
        run(label, resource, shape, cudaTextureAddressMode(mode), linear);
      }
    CHECK(cudaFreeArray(array));
  }

  Buffer<float> floats(texels);
  Buffer<unsigned char> bytes(random_ints<unsigned char>(N, 0, 255, 2));
  cudaResourceDesc memory = {};
  memory.resType = cudaResourceTypeLinear;
  memory.res.linear = {floats.ptr, format, floats.bytes()};
  run("linear memory", memory, FETCH, cudaAddressModeClamp, false);
  memory.res.linear = {bytes.ptr, cudaCreateChannelDesc<unsigned char>(), bytes.bytes()};
  run("bytes as normalised floats", memory, FETCH, cudaAddressModeClamp, false,
      cudaReadModeNormalizedFloat);
}
