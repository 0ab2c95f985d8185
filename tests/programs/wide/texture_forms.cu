// Texture fetches of every geometry, format, address mode and filter, at random coordinates, to the
// bit; and surface accesses at and beyond the edges.
#include <cuda_fp16.h>

#include <algorithm>
#include <string>

#include "../common.h"

constexpr int SAMPLES = 256;

enum Geometry { LINE, PLANE, VOLUME, LINES, PLANES, CUBE, CUBES, PITCHED, BUFFER };
enum Fetch { PLAIN, LEVEL, GRADIENT, GATHER, OFFSET };

struct Sample {
  float x, y, z, level;
  float4 dx, dy;
  int layer;
};

__device__ float4 fetch_plain(cudaTextureObject_t t, Geometry geometry, const Sample &s) {
  switch (geometry) {
  case LINE: return tex1D<float4>(t, s.x);
  case VOLUME: return tex3D<float4>(t, s.x, s.y, s.z);
  case LINES: return tex1DLayered<float4>(t, s.x, s.layer);
  case PLANES: return tex2DLayered<float4>(t, s.x, s.y, s.layer);
  case CUBE: return texCubemap<float4>(t, s.x, s.y, s.z);
  case CUBES: return texCubemapLayered<float4>(t, s.x, s.y, s.z, s.layer);
  case BUFFER: return tex1Dfetch<float4>(t, int(s.x));
  default: return tex2D<float4>(t, s.x, s.y);
  }
}

__device__ float4 fetch_level(cudaTextureObject_t t, Geometry geometry, const Sample &s) {
  switch (geometry) {
  case LINE: return tex1DLod<float4>(t, s.x, s.level);
  case VOLUME: return tex3DLod<float4>(t, s.x, s.y, s.z, s.level);
  case LINES: return tex1DLayeredLod<float4>(t, s.x, s.layer, s.level);
  case PLANES: return tex2DLayeredLod<float4>(t, s.x, s.y, s.layer, s.level);
  case CUBE: return texCubemapLod<float4>(t, s.x, s.y, s.z, s.level);
  case CUBES: return texCubemapLayeredLod<float4>(t, s.x, s.y, s.z, s.layer, s.level);
  default: return tex2DLod<float4>(t, s.x, s.y, s.level);
  }
}

__device__ float4 fetch_gradient(cudaTextureObject_t t, Geometry geometry, const Sample &s) {
  switch (geometry) {
  case LINE: return tex1DGrad<float4>(t, s.x, s.dx.x, s.dy.x);
  case VOLUME: return tex3DGrad<float4>(t, s.x, s.y, s.z, s.dx, s.dy);
  default: return tex2DGrad<float4>(t, s.x, s.y, {s.dx.x, s.dx.y}, {s.dy.x, s.dy.y});
  }
}

// Some threads stay out, so that the fetch runs with some lanes idle.
__global__ void sample(cudaTextureObject_t t, Geometry geometry, Fetch fetch, const Sample *samples,
                       float4 *out) {
  const Sample s = samples[threadIdx.x];
  float4 v = {};
  if (threadIdx.x >= SAMPLES / 2 && threadIdx.x % 4 == 1) return;
  if (fetch == PLAIN) {
    v = fetch_plain(t, geometry, s);
  } else if (fetch == LEVEL) {
    v = fetch_level(t, geometry, s);
  } else if (fetch == GRADIENT) {
    v = fetch_gradient(t, geometry, s);
  } else if (fetch == GATHER) {
    v = s.layer & 1 ? tex2Dgather<float4>(t, s.x, s.y, 1) : tex2Dgather<float4>(t, s.x, s.y, 0);
  } else {
    asm("tex.2d.v4.f32.f32 {%0, %1, %2, %3}, [%4, {%5, %6}], {%7, %8};"
        : "=f"(v.x), "=f"(v.y), "=f"(v.z), "=f"(v.w)
        : "l"(t), "f"(s.x), "f"(s.y), "r"(s.layer - 2), "r"(3 - s.layer));
  }
  out[threadIdx.x] = v;
}

struct Format {
  const char *name;
  int bits, channels;
  cudaChannelFormatKind kind;
  bool normalised, srgb;

  size_t bytes() const {
    return bits / 8 * channels;
  }
  cudaChannelFormatDesc desc() const {
    int more = channels == 4 ? bits : 0;
    return {bits, channels > 1 ? bits : 0, more, more, kind};
  }
};

constexpr auto FLOATING = cudaChannelFormatKindFloat, SIGNED = cudaChannelFormatKindSigned,
               UNSIGNED = cudaChannelFormatKindUnsigned;
const Format FLOAT4 = {"float4", 32, 4, FLOATING}, BYTE4 = {"unorm8x4", 8, 4, UNSIGNED, true};
const Format FORMATS[] = {
    {"float", 32, 1, FLOATING},
    {"half2", 16, 2, FLOATING},
    {"unorm8", 8, 1, UNSIGNED, true},
    {"snorm8x4", 8, 4, SIGNED, true},
    {"unorm16x2", 16, 2, UNSIGNED, true},
    {"snorm16", 16, 1, SIGNED, true},
    {"srgb", 8, 4, UNSIGNED, true, true},
    {"uchar2", 8, 2, UNSIGNED},
    {"short4", 16, 4, SIGNED},
    {"int", 32, 1, SIGNED},
};

static float uniform(Rng &rng, float low, float high) {
  return low + (high - low) * (float(rng.next() >> 8) / 16777216.0f);
}

static std::vector<char> random_texels(Rng &rng, const Format &format, size_t count) {
  std::vector<char> bytes(count * format.bytes());
  for (size_t at = 0; at < bytes.size(); at += format.bits / 8) {
    u32 bits = rng.next();
    float value = uniform(rng, -4, 4) / float(1 << bits % 8);
    if (format.kind == FLOATING && format.bits == 32) memcpy(&bits, &value, 4);
    if (format.kind == FLOATING && format.bits == 16) bits = __half_as_ushort(__float2half(value));
    memcpy(&bytes[at], &bits, format.bits / 8);
  }
  return bytes;
}

static void copy_box(cudaArray_t array, void *host, size_t texel_bytes, bool to_array) {
  cudaMemcpy3DParms copy = {};
  CHECK(cudaArrayGetInfo(nullptr, &copy.extent, nullptr, array));
  cudaExtent &size = copy.extent;
  size = {size.width, std::max<size_t>(size.height, 1), std::max<size_t>(size.depth, 1)};
  (to_array ? copy.srcPtr : copy.dstPtr) = {host, size.width * texel_bytes, size.width,
                                            size.height};
  (to_array ? copy.dstArray : copy.srcArray) = array;
  copy.kind = cudaMemcpyDefault;
  CHECK(cudaMemcpy3D(&copy));
}

const char *const GEOMETRIES[] = {"1d",   "2d",    "3d",    "a1d",   "a2d",
                                  "cube", "acube", "pitch", "buffer"};
const cudaExtent SIZES[] = {{37, 0, 0}, {21, 13, 0}, {11, 6, 9},  {19, 0, 3}, {12, 7, 3},
                            {9, 9, 6},  {8, 8, 12},  {21, 13, 0}, {100, 0, 0}};
const unsigned FLAGS[] = {0,
                          0,
                          0,
                          cudaArrayLayered,
                          cudaArrayLayered,
                          cudaArrayCubemap,
                          cudaArrayCubemap | cudaArrayLayered};
constexpr size_t MOST_TEXELS = 1024;
constexpr unsigned LEVELS = 4;

static cudaResourceDesc make_resource(Rng &rng, Geometry geometry, const Format &format,
                                      bool mipmapped) {
  cudaResourceDesc r = {};
  cudaChannelFormatDesc desc = format.desc();
  cudaExtent size = SIZES[geometry];
  if (geometry >= PITCHED) {
    void *memory;
    std::vector<char> texels = random_texels(rng, format, MOST_TEXELS);
    CHECK(cudaMalloc(&memory, texels.size()));
    CHECK(cudaMemcpy(memory, texels.data(), texels.size(), cudaMemcpyHostToDevice));
    r.resType = geometry == PITCHED ? cudaResourceTypePitch2D : cudaResourceTypeLinear;
    if (geometry == BUFFER) r.res.linear = {memory, desc, size.width * format.bytes()};
    if (geometry == PITCHED)
      r.res.pitch2D = {memory, desc, size.width, size.height, 32 * format.bytes()};
    return r;
  }
  r.resType = mipmapped ? cudaResourceTypeMipmappedArray : cudaResourceTypeArray;
  if (mipmapped)
    CHECK(cudaMallocMipmappedArray(&r.res.mipmap.mipmap, &desc, size, LEVELS, FLAGS[geometry]));
  else
    CHECK(cudaMalloc3DArray(&r.res.array.array, &desc, size, FLAGS[geometry]));
  for (unsigned i = 0; i < (mipmapped ? LEVELS : 1); i++) {
    cudaArray_t level = r.res.array.array;
    if (mipmapped) CHECK(cudaGetMipmappedArrayLevel(&level, r.res.mipmap.mipmap, i));
    copy_box(level, random_texels(rng, format, MOST_TEXELS).data(), format.bytes(), true);
  }
  return r;
}

static std::vector<Sample> random_samples(Rng &rng, Geometry geometry, bool normalised) {
  bool is_cube = geometry == CUBE || geometry == CUBES;
  auto along = [&](size_t size) {
    return is_cube ? uniform(rng, -1, 1) : uniform(rng, -0.6f, 1.6f) * (normalised ? 1 : size);
  };
  // Short fractions, which the GPU's estimate of a footprint holds exactly.
  auto slope = [&] { return (int(rng.next() % 9) - 4) / 16.0f; };
  std::vector<Sample> samples(SAMPLES);
  cudaExtent size = SIZES[geometry];
  for (Sample &s : samples)
    s = {along(size.width),      along(size.height),          along(size.depth),
         uniform(rng, -0.5f, 4), {slope(), slope(), slope()}, {slope(), slope(), slope()},
         int(rng.next() % 4)};
  return samples;
}

static std::vector<float4> run(Geometry geometry, const Format &format, Fetch fetch,
                               const cudaTextureDesc &d) {
  Rng rng(geometry * 1000 + format.bytes() * 10 + fetch);
  cudaResourceDesc resource =
      make_resource(rng, geometry, format, fetch == LEVEL || fetch == GRADIENT);
  cudaTextureObject_t texture;
  CHECK(cudaCreateTextureObject(&texture, &resource, &d, nullptr));
  Buffer<Sample> samples(random_samples(rng, geometry, d.normalizedCoords));
  Buffer<float4> out(SAMPLES);
  sample<<<1, SAMPLES>>>(texture, geometry, fetch, samples, out);
  SYNC();
  CHECK(cudaDestroyTextureObject(texture));
  return out.host();
}

// One hash over the address modes, with and without normalised coordinates.
static void show(const char *what, Geometry geometry, const Format &format, Fetch fetch,
                 bool linear, cudaTextureDesc d = {}) {
  d.filterMode = linear ? cudaFilterModeLinear : cudaFilterModePoint;
  d.readMode = format.normalised ? cudaReadModeNormalizedFloat : cudaReadModeElementType;
  d.sRGB = format.srgb;
  for (int i = 0; i < 4; i++) d.borderColor[i] = 0.2f * i + 0.15f;
  bool needs_normalised =
      fetch == LEVEL || fetch == GRADIENT || geometry == CUBE || geometry == CUBES;
  std::vector<float4> all;
  for (int normalised = needs_normalised; normalised <= (geometry != BUFFER); normalised++) {
    d.normalizedCoords = normalised;
    for (int mode = 0; mode < 4; mode++) {
      for (int axis = 0; axis < 3; axis++)
        d.addressMode[axis] = cudaTextureAddressMode((mode + axis) % 4);
      std::vector<float4> part = run(geometry, format, fetch, d);
      all.insert(all.end(), part.begin(), part.end());
    }
  }
  std::string label = std::string(what) + " " + GEOMETRIES[geometry] + " " + format.name +
                      (linear ? " linear" : " point");
  print_hash(label.c_str(), all);
}

static void textures() {
  cudaTextureDesc nearest = {}, blended = {}, biased = {}, seamless = {};
  nearest.maxMipmapLevelClamp = blended.maxMipmapLevelClamp = LEVELS;
  blended.mipmapFilterMode = biased.mipmapFilterMode = cudaFilterModeLinear;
  biased.mipmapLevelBias = 0.4f;
  biased.minMipmapLevelClamp = 0.3f;
  biased.maxMipmapLevelClamp = 2.6f;
  biased.disableTrilinearOptimization = seamless.seamlessCubemap = 1;
  for (bool linear : {false, true}) {
    for (const Format &format : {FLOAT4, BYTE4}) {
      for (int g = LINE; g <= PITCHED; g++) show("fetch", Geometry(g), format, PLAIN, linear);
      for (int g = LINE; g <= CUBES; g++) {
        show("nearest level", Geometry(g), format, LEVEL, linear, nearest);
        show("blended levels", Geometry(g), format, LEVEL, linear, blended);
      }
      show("biased levels", PLANE, format, LEVEL, linear, biased);
      show("seamless", CUBE, format, PLAIN, linear, seamless);
      show("offset", PLANE, format, OFFSET, linear);
      show("gather", PLANE, format, GATHER, linear);
    }
    for (Geometry g : {LINE, PLANE, VOLUME}) show("gradient", g, FLOAT4, GRADIENT, linear, nearest);
    for (const Format &format : FORMATS) {
      if (linear && format.kind != FLOATING && !format.normalised) continue;
      for (Geometry g : {PLANE, VOLUME}) show("fetch", g, format, PLAIN, linear);
      if (!linear) show("fetch", BUFFER, format, PLAIN, false);
    }
  }
}

template <class T, cudaSurfaceBoundaryMode MODE>
__device__ T read_surface(cudaSurfaceObject_t s, Geometry geometry, int x, int y, int z) {
  switch (geometry) {
  case LINE: return surf1Dread<T>(s, x, MODE);
  case PLANE: return surf2Dread<T>(s, x, y, MODE);
  case VOLUME: return surf3Dread<T>(s, x, y, z, MODE);
  case LINES: return surf1DLayeredread<T>(s, x, z, MODE);
  case CUBE: return surfCubemapread<T>(s, x, y, z, MODE);
  default: return surf2DLayeredread<T>(s, x, y, z, MODE);
  }
}

template <class T>
__device__ void write_surface(T v, cudaSurfaceObject_t s, Geometry geometry, int x, int y, int z) {
  constexpr auto MODE = cudaBoundaryModeZero;
  switch (geometry) {
  case LINE: return surf1Dwrite(v, s, x, MODE);
  case PLANE: return surf2Dwrite(v, s, x, y, MODE);
  case VOLUME: return surf3Dwrite(v, s, x, y, z, MODE);
  case LINES: return surf1DLayeredwrite(v, s, x, z, MODE);
  case CUBE: return surfCubemapwrite(v, s, x, y, z, MODE);
  default: return surf2DLayeredwrite(v, s, x, y, z, MODE);
  }
}

// Reads a box that sticks out of `from` on every side, and writes it shifted into `to`.
template <class T>
__global__ void shift(cudaSurfaceObject_t from, cudaSurfaceObject_t to, Geometry geometry, T *out) {
  int x = (int(threadIdx.x) - 2) * int(sizeof(T)), y = int(blockIdx.x) - 1, z = int(blockIdx.y) - 1;
  int i = (blockIdx.y * gridDim.x + blockIdx.x) * blockDim.x + threadIdx.x;
  T v = out[2 * i] = read_surface<T, cudaBoundaryModeClamp>(from, geometry, x, y, z);
  out[2 * i + 1] = read_surface<T, cudaBoundaryModeZero>(from, geometry, x, y, z);
  write_surface(v, to, geometry, x + int(sizeof(T)), y, z);
}

template <class T> static void surface(Geometry geometry, const Format &format) {
  Rng rng(geometry);
  cudaChannelFormatDesc desc = format.desc();
  cudaResourceDesc resource = {};
  cudaSurfaceObject_t surfaces[2];
  std::vector<char> texels;
  for (cudaSurfaceObject_t &s : surfaces) {
    CHECK(cudaMalloc3DArray(&resource.res.array.array, &desc, SIZES[geometry],
                            FLAGS[geometry] | cudaArraySurfaceLoadStore));
    texels = random_texels(rng, format, MOST_TEXELS);
    copy_box(resource.res.array.array, texels.data(), format.bytes(), true);
    CHECK(cudaCreateSurfaceObject(&s, &resource));
  }
  Buffer<T> out(2 * 48 * 15 * 11);
  shift<T><<<dim3(15, 11), 48>>>(surfaces[0], surfaces[1], geometry, out);
  SYNC();
  copy_box(resource.res.array.array, texels.data(), format.bytes(), false);
  std::string label = std::string("surface ") + GEOMETRIES[geometry] + " " + format.name;
  print_hash((label + " read").c_str(), out.host());
  print_hash((label + " written").c_str(), texels);
}

int main() {
  textures();
  for (int g = LINE; g <= CUBE; g++) {
    surface<unsigned char>(Geometry(g), {"uchar", 8, 1, UNSIGNED});
    surface<short2>(Geometry(g), {"short2", 16, 2, SIGNED});
    surface<float4>(Geometry(g), FLOAT4);
  }
  cudaDeviceReset(); // frees the arrays
}
