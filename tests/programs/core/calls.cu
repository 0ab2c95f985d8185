// Structs by value, local arrays, recursion, function pointers and virtual calls.
#include "../common.h"

constexpr int N = 96;

struct Mixed {
  char tag;
  double scale;
  short steps[5];
  u64 key;
};

__device__ __noinline__ Mixed advance(Mixed m, int by) {
  m.steps[by % 5] += by;
  m.scale *= 2;
  m.key = m.key * 33 + m.tag++;
  return m;
}

__device__ __noinline__ void sort(u32 *v, int n) {
  for (int i = 1; i < n; i++)
    for (int j = i; j > 0 && v[j] < v[j - 1]; j--) {
      u32 held = v[j];
      v[j] = v[j - 1];
      v[j - 1] = held;
    }
}

__device__ __noinline__ u32 walk(u32 depth, u32 seed) {
  if (depth < 2) return seed + depth;
  u32 left = walk(depth - 1, seed * 3), right = walk(depth - 2, seed + left);
  return left * 7 ^ right;
}

using Operation = u32 (*)(u32, u32);
__device__ u32 plus(u32 a, u32 b) {
  return a + b;
}
__device__ u32 times(u32 a, u32 b) {
  return a * b;
}
__device__ u32 mix(u32 a, u32 b) {
  return a << 4 ^ b;
}
__device__ Operation operations[3] = {plus, times, mix};

struct Shape {
  __device__ virtual int area() const = 0;
  __device__ virtual int corners() const {
    return 4;
  }
};
struct Rectangle : Shape {
  int w, h;
  __device__ Rectangle(int w, int h) : w(w), h(h) {}
  __device__ int area() const override {
    return w * h;
  }
};
struct Triangle : Shape {
  int side;
  __device__ explicit Triangle(int side) : side(side) {}
  __device__ int area() const override {
    return side * side / 2;
  }
  __device__ int corners() const override {
    return 3;
  }
};
__device__ __noinline__ int measure(const Shape *s) {
  return s->area() * 10 + s->corners();
}

__global__ void exercise(Mixed start, Operation from_host, u64 *out) {
  int t = threadIdx.x;
  Mixed m = advance(advance(start, t), t / 3);
  out[t] = m.key + m.steps[t % 5] * 1000 + u64(m.scale) + m.tag + start.steps[t % 4];

  u32 local[24];
  Rng rng(t);
  int n = 5 + t % 20;
  for (int i = 0; i < n; i++) local[i] = rng.next();
  sort(local, n);
  out[N + t] = local[n / 2];

  out[2 * N + t] = walk(t % 12, t);
  out[3 * N + t] = operations[t % 3](t, 77);
  out[4 * N + t] = from_host(t, 5);

  Rectangle rectangle(t, 3);
  Triangle triangle(t);
  out[5 * N + t] = measure(t % 3 ? static_cast<Shape *>(&rectangle) : &triangle);
}

int main() {
  CHECK(cudaDeviceSetLimit(cudaLimitStackSize, 4096));
  Operation third;
  CHECK(cudaMemcpyFromSymbol(&third, operations, sizeof third, 2 * sizeof third));
  Buffer<u64> out(6 * N);
  exercise<<<1, N>>>(Mixed{'a', 1.5, {1, 2, 3, 4, 5}, 0x123456789abull}, third, out);
  SYNC();
  print_rows({"struct by value", "local array", "recursion", "function table",
              "function pointer argument", "virtual calls"},
             out.host());
}
