// __constant__, __device__ and __managed__ variables: initialisers, symbol copies, managed memory.
#include "../common.h"

struct Setting {
  short id;
  double gain;
  char name[6];
};

__constant__ int primes[8] = {2, 3, 5, 7, 11, 13}; // the rest are zero
__constant__ Setting setting = {-7, 2.5, "gamma"};
__device__ int table[4][3] = {{1, 2, 3}, {40, 50}, {600}};
__device__ int *cursor = &table[1][1];
__device__ const char *greeting = "hello";
__device__ u64 zeroed[16];
__managed__ int launches = 100;
__managed__ int answers[5];

__global__ void read_all() {
  static int calls = 10;
  int weighted = 0;
  for (int i = 0; i < 8; i++) weighted += primes[(i + launches) % 8] * (i + 1);
  answers[0] = weighted;
  answers[1] = setting.id + int(setting.gain * 4) + setting.name[launches % 5];
  answers[2] = (*cursor)++ + table[2][0] + table[3][2];
  answers[3] = greeting[launches % 5];
  answers[4] = calls++;
  zeroed[launches % 16] += launches;
  launches++;
}

__global__ void square(int *values) {
  values[threadIdx.x] *= values[threadIdx.x];
}

static void launch(const char *label) {
  read_all<<<1, 1>>>();
  SYNC();
  printf("%s: constant %d, struct %d, pointer %d, string %c, static %d, managed %d\n", label,
         answers[0], answers[1], answers[2], answers[3], answers[4], launches);
}

int main() {
  printf("managed before any launch: %d\n", launches);
  launch("initial values");

  int more[2] = {17, 19};
  Setting other = {300, -1.25, "delta"};
  CHECK(cudaMemcpyToSymbol(primes, more, sizeof more, 6 * sizeof(int)));
  CHECK(cudaMemcpyToSymbol(setting, &other, sizeof other));
  launches += 10;
  launch("after symbol copies");

  void *address;
  size_t size;
  CHECK(cudaGetSymbolAddress(&address, table));
  CHECK(cudaGetSymbolSize(&size, table));
  CHECK(cudaMemset((int *)address + 6, 1, sizeof(int)));
  printf("symbol size: %zu\n", size);
  launch("after memset through the address");

  u64 copy[16];
  CHECK(cudaMemcpyFromSymbol(copy, zeroed, sizeof copy));
  print_hash("zero-initialised array", copy, 16);

  int *managed;
  CHECK(cudaMallocManaged(&managed, 64 * sizeof(int)));
  for (int i = 0; i < 64; i++) managed[i] = i - 20;
  square<<<1, 64>>>(managed);
  SYNC();
  print_hash("cudaMallocManaged", managed, 64);
  CHECK(cudaFree(managed));
}
