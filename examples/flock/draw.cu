// A pixel's top byte is its nearness, so one atomicMax both tests the depth and paints.
#include "draw.h"

#include "../showcase/app.h"

enum { BACKGROUND = 0x0a0d18, FRAME = 0x39435e, THREADS = 128, EDGE_DOTS = 2048 };

struct lens {
  float3 right, up, forward; // scaled so that the cube's side is 1
  float distance, focus;
  int width, height;
  uint32_t *pixels;

  // Pixels across and down, and the distance ahead.
  __device__ float3 project(float3 p) const {
    float ahead = distance + p.x * forward.x + p.y * forward.y + p.z * forward.z;
    float scale = focus / fmaxf(ahead, 0.01f);
    return {width / 2 + scale * (p.x * right.x + p.y * right.y + p.z * right.z),
            height / 2 - scale * (p.x * up.x + p.y * up.y + p.z * up.z), ahead};
  }

  // From 0 at the cube's furthest corner to 1 at its nearest.
  __device__ float nearness(float ahead) const {
    return __saturatef(0.5f + (distance - ahead) / 1.74f);
  }

  __device__ void paint(float x, float y, float ahead, uint32_t colour) const {
    if (ahead > 0.01f && x >= 0 && y >= 0 && x < width && y < height)
      atomicMax(&pixels[(int)y * width + (int)x],
                (uint32_t)(1 + 254 * nearness(ahead)) << 24 | colour);
  }
};

static __global__ void clear(int count, uint32_t *pixels) {
  for (int i = blockIdx.x * 16 * THREADS + threadIdx.x, k = 0; k < 16; k++, i += THREADS)
    if (i < count) pixels[i] = BACKGROUND;
}

static __global__ void draw_cube(lens l, float side) {
  float along = side * ((blockIdx.x * THREADS + threadIdx.x) / (EDGE_DOTS - 1.0f) - 0.5f);
  float a = side * ((blockIdx.y & 1) - 0.5f), b = side * ((blockIdx.y >> 1 & 1) - 0.5f);
  int axis = blockIdx.y >> 2;
  float3 at = l.project(axis == 0   ? float3{along, a, b}
                        : axis == 1 ? float3{a, along, b}
                                    : float3{a, b, along});
  l.paint(at.x, at.y, at.z, FRAME);
}

// A boid is a head and a fading tail. Its colour tells its heading.
static __global__ void draw_boids(lens l, flock f, int tail) {
  int i = blockIdx.x * THREADS + threadIdx.x;
  if (i >= f.count) return;
  float4 p = f.positions[i], v = f.velocities[i];
  float unit = rsqrtf(v.x * v.x + v.y * v.y + v.z * v.z + 1e-20f), back = f.side * 0.012f * unit;
  float3 head = l.project({p.x, p.y, p.z});
  float3 end = l.project({p.x - v.x * back, p.y - v.y * back, p.z - v.z * back});
  for (int k = 0; k <= tail; k++) {
    float part = k / (tail + 1.0f);
    float light = 255 * (0.45f + 0.55f * l.nearness(head.z)) * (1 - 0.7f * part);
    uint32_t colour = (int)(light * (0.6f + 0.39f * v.x * unit)) << 16 |
                      (int)(light * (0.6f + 0.39f * v.y * unit)) << 8 |
                      (int)(light * (0.6f + 0.39f * v.z * unit));
    float x = head.x + part * (end.x - head.x), y = head.y + part * (end.y - head.y);
    for (int dot = 0; dot < (k == 0 && tail ? 4 : 1); dot++)
      l.paint(x + (dot & 1), y + (dot >> 1), head.z, colour);
  }
}

void draw_free(canvas *c) {
  APP_CUDA(cudaFree(c->on_device));
  APP_CUDA(cudaFreeHost(c->picture.pixels));
}

void draw_flock(canvas *c, int width, int height, const flock *f, camera eye) {
  size_t bytes = sizeof(uint32_t) * width * height;
  if (c->picture.width != width || c->picture.height != height) {
    draw_free(c);
    APP_CUDA(cudaMalloc(&c->on_device, bytes));
    APP_CUDA(cudaMallocHost(&c->picture.pixels, bytes));
    c->picture.width = width, c->picture.height = height;
  }
  float sy = sinf(eye.yaw) / f->side, cy = cosf(eye.yaw) / f->side;
  float sp = sinf(eye.pitch), cp = cosf(eye.pitch);
  lens l = {{cy, 0, -sy},
            {-sy * sp, cp / f->side, -cy * sp},
            {-sy * cp, -sp / f->side, -cy * cp},
            eye.distance,
            1.1f * min(width, height),
            width,
            height,
            c->on_device};
  clear<<<(width * height - 1) / (16 * THREADS) + 1, THREADS>>>(width * height, c->on_device);
  draw_cube<<<dim3(EDGE_DOTS / THREADS, 12), THREADS>>>(l, f->side);
  // In a crowd, tails would only hide other boids.
  int tail = f->count * 8L < width * height ? 4 : 0;
  draw_boids<<<(f->count - 1) / THREADS + 1, THREADS>>>(l, *f, tail);
  APP_CUDA(cudaGetLastError());
  APP_CUDA(cudaMemcpy(c->picture.pixels, c->on_device, bytes, cudaMemcpyDeviceToHost));
}
