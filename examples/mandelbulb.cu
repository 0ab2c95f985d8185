// Renders the Mandelbulb fractal by ray marching, with soft shadows and ambient occlusion.
// An ordinary CUDA program: it runs unchanged on a GPU.
//
//   nvcc -O2 mandelbulb.cu -lpng -o mandelbulb
//   margay run ./mandelbulb picture.png
#include <png.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <vector>

constexpr int WIDTH = 1280, HEIGHT = 720;
constexpr int SAMPLES = 2;      // rays along each side of a pixel
constexpr float BOUND = 1.25f;  // a sphere of this radius holds the fractal
constexpr float DETAIL = 6e-4f; // how near to the surface a ray must come

__device__ float3 operator+(float3 a, float3 b) {
  return {a.x + b.x, a.y + b.y, a.z + b.z};
}
__device__ float3 operator-(float3 a, float3 b) {
  return {a.x - b.x, a.y - b.y, a.z - b.z};
}
__device__ float3 operator*(float3 a, float3 b) {
  return {a.x * b.x, a.y * b.y, a.z * b.z};
}
__device__ float3 operator*(float3 a, float k) {
  return {a.x * k, a.y * k, a.z * k};
}
__device__ float dot(float3 a, float3 b) {
  return a.x * b.x + a.y * b.y + a.z * b.z;
}
__device__ float3 unit(float3 a) {
  return a * rsqrtf(dot(a, a));
}
__device__ float3 mix(float3 a, float3 b, float t) {
  return a + (b - a) * __saturatef(t);
}

__device__ float3 cross(float3 a, float3 b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

// The eighth power of a complex number: eight times its angle, with no trigonometry.
__device__ float2 eighth_power(float2 z) {
  for (int i = 0; i < 3; i++) z = {z.x * z.x - z.y * z.y, 2 * z.x * z.y};
  return z;
}

struct Probe {
  float distance; // a lower bound on the distance to the surface
  float orbit;    // how near the iteration came to the origin, which picks the colour
};

// Iterates z = z^8 + point in spherical coordinates, along with the length of its derivative.
__device__ Probe probe(float3 point) {
  float3 z = point;
  float squared = dot(z, z), slope = 1, orbit = squared;
  for (int i = 0; i < 5 && squared < 16; i++) {
    slope = 8 * squared * squared * squared * sqrtf(squared) * slope + 1;
    float across = z.x * z.x + z.z * z.z + 1e-20f, inverse = rsqrtf(across);
    float2 polar = eighth_power({z.y, across * inverse});
    float2 azimuth = eighth_power({z.z * inverse, z.x * inverse});
    z = point + float3{polar.y * azimuth.y, polar.x, polar.y * azimuth.x};
    squared = dot(z, z);
    orbit = fminf(orbit, squared);
  }
  return {0.25f * __logf(squared) * sqrtf(squared) / slope, orbit};
}

// How far along the ray the surface is, or a negative number if the ray misses it.
__device__ float march(float3 origin, float3 ray) {
  float middle = -dot(origin, ray), reach = middle * middle - dot(origin, origin) + BOUND * BOUND;
  if (reach < 0) return -1;
  for (float t = middle - sqrtf(reach), end = middle + sqrtf(reach); t < end;) {
    float step = probe(origin + ray * t).distance;
    if (step < DETAIL) return t;
    t += step;
  }
  return -1;
}

__device__ float3 normal_at(float3 point, float distance) {
  return unit({probe(point + float3{DETAIL, 0, 0}).distance - distance,
               probe(point + float3{0, DETAIL, 0}).distance - distance,
               probe(point + float3{0, 0, DETAIL}).distance - distance});
}

// The share of the sun that a point sees: a ray that passes near the surface is partly in shadow.
__device__ float sunlight(float3 point, float3 sun) {
  float light = 1;
  for (float t = 0.005f; t < 1 && light > 0.01f;) {
    float step = probe(point + sun * t).distance;
    light = fminf(light, 16 * step / t);
    t += fmaxf(step, 0.005f);
  }
  return __saturatef(light);
}

__device__ float3 shade(float3 point, float3 ray) {
  Probe here = probe(point);
  float3 normal = normal_at(point, here.distance), sun = unit({-0.55f, 0.7f, 0.45f});
  float3 paint = mix({0.02f, 0.22f, 0.3f}, {0.85f, 0.25f, 0.04f}, (here.orbit - 0.45f) * 4);
  paint = mix(paint, {0.95f, 0.75f, 0.4f}, (here.orbit - 0.75f) * 3.5f);

  float open = __saturatef(probe(point + normal * 0.04f).distance / 0.025f);
  float direct = __saturatef(dot(normal, sun)) * sunlight(point + normal * 0.002f, sun);
  float gloss = __powf(__saturatef(dot(normal, unit(sun - ray))), 32);
  float rim = __powf(__saturatef(1 + dot(normal, ray)), 3);
  float3 light = float3{2.6f, 2.2f, 1.7f} * direct +
                 float3{0.3f, 0.42f, 0.65f} * (open * (0.6f + 0.4f * normal.y));
  return paint * light + float3{1.2f, 1.1f, 0.9f} * (gloss * direct) +
         float3{0.1f, 0.25f, 0.45f} * (rim * open);
}

// The light that reaches the point (u, v) of the picture, whose height runs from -1 to 1.
__device__ float3 trace(float u, float v) {
  float3 eye = {1.3f, 1.5f, 2.4f}, forward = unit(float3{0, -0.03f, 0} - eye);
  float3 right = unit(cross(forward, {0, 1, 0})), up = cross(right, forward);
  float3 ray = unit(forward * 2.45f + right * u + up * v);
  float t = march(eye, ray);
  if (t >= 0) return shade(eye + ray * t, ray);
  return float3{0.002f, 0.003f, 0.008f} + float3{0.03f, 0.07f, 0.14f} * __expf(-u * u - v * v);
}

__device__ unsigned char to_byte(float light) {
  return 255.5f * __powf(1 - __expf(-1.3f * light), 1 / 2.2f);
}

__global__ void render(uchar4 *pixels) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= WIDTH || y >= HEIGHT) return;
  float3 sum = {0, 0, 0};
  for (int i = 0; i < SAMPLES * SAMPLES; i++) {
    float dx = (i % SAMPLES + 0.5f) / SAMPLES, dy = (i / SAMPLES + 0.5f) / SAMPLES;
    sum = sum + trace((2 * (x + dx) - WIDTH) / HEIGHT, (HEIGHT - 2 * (y + dy)) / HEIGHT);
  }
  sum = sum * (1.0f / (SAMPLES * SAMPLES));
  pixels[y * WIDTH + x] = {to_byte(sum.x), to_byte(sum.y), to_byte(sum.z), 255};
}

static void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  fprintf(stderr, "mandelbulb: %s\n", cudaGetErrorString(status));
  exit(1);
}

static void save(const char *path, const std::vector<uchar4> &pixels) {
  png_image image = {};
  image.version = PNG_IMAGE_VERSION;
  image.width = WIDTH;
  image.height = HEIGHT;
  image.format = PNG_FORMAT_RGBA;
  if (png_image_write_to_file(&image, path, 0, pixels.data(), 0, nullptr)) return;
  fprintf(stderr, "mandelbulb: %s: %s\n", path, image.message);
  exit(1);
}

int main(int argc, char **argv) {
  const char *path = argc > 1 ? argv[1] : "mandelbulb.png";
  cudaDeviceProp device;
  check(cudaGetDeviceProperties(&device, 0));

  std::vector<uchar4> pixels(WIDTH * HEIGHT);
  size_t bytes = pixels.size() * sizeof(uchar4);
  uchar4 *canvas;
  check(cudaMalloc(&canvas, bytes));

  auto start = std::chrono::steady_clock::now();
  render<<<dim3((WIDTH + 7) / 8, (HEIGHT + 7) / 8), dim3(8, 8)>>>(canvas);
  check(cudaGetLastError());
  check(cudaMemcpy(pixels.data(), canvas, bytes, cudaMemcpyDeviceToHost));
  std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
  check(cudaFree(canvas));

  save(path, pixels);
  printf("%d rays in %.2f s on %s: %s\n", WIDTH * HEIGHT * SAMPLES * SAMPLES, seconds.count(),
         device.name, path);
}
