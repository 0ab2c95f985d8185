// Usage: bench_model --list | --all | NAME... | --steady SECONDS NAME...
//
// Runs each case once. With --steady it repeats each, for reading the power, and prints the name,
// the times of day at which it started and ended, and the number of launches.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>

#include "memory.cuh"
#include "programs.cuh"
#include "units.cuh"

namespace {

struct Case {
  std::string name;
  std::function<Launch()> prepare;
};

std::vector<Case> cases;
std::vector<void *> buffers;
uint64_t random_state;

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(status));
  exit(1);
}

uint32_t next_random() {
  random_state = random_state * 6364136223846793005U + 1442695040888963407U;
  return random_state >> 32;
}

double now() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

void run(const Case &c, double seconds) {
  random_state = 1;
  Launch launch = c.prepare();
  launch();
  check(cudaGetLastError());
  check(cudaDeviceSynchronize());
  long launches = 0;
  double start = now();
  for (long batch = 1; now() < start + seconds; batch += now() < start + seconds / 16 ? batch : 0) {
    for (long i = 0; i < batch; i++, launches++) launch();
    check(cudaDeviceSynchronize());
  }
  if (seconds > 0) printf("%s %.6f %.6f %ld\n", c.name.c_str(), start, now(), launches);
  fflush(stdout);
  for (void *buffer : buffers) check(cudaFree(buffer));
  buffers.clear();
}

} // namespace

void add_case(const std::string &name, std::function<Launch()> prepare) {
  cases.push_back({name, prepare});
}

void *upload(const void *data, size_t bytes) {
  void *buffer;
  check(cudaMalloc(&buffer, bytes));
  check(cudaMemcpy(buffer, data, bytes, cudaMemcpyHostToDevice));
  buffers.push_back(buffer);
  return buffer;
}

// A large buffer repeats its first part.
float *floats(size_t count) {
  std::vector<float> host(std::min<size_t>(count, 1 << 20));
  for (float &x : host) x = 0.5F + (next_random() >> 8) * 0x1p-24F;
  float *buffer;
  check(cudaMalloc(&buffer, count * sizeof *buffer));
  check(cudaMemcpy(buffer, host.data(), host.size() * sizeof *buffer, cudaMemcpyHostToDevice));
  for (size_t done = host.size(); done < count; done *= 2)
    check(cudaMemcpy(buffer + done, buffer, std::min(done, count - done) * sizeof *buffer,
                     cudaMemcpyDeviceToDevice));
  buffers.push_back(buffer);
  return buffer;
}

int *indices(size_t count, unsigned limit) {
  std::vector<int> host(count);
  for (int &x : host) x = next_random() % limit;
  return (int *)upload(host.data(), count * sizeof(int));
}

int main(int argc, char **argv) {
  add_programs();
  add_memory();
  add_units();
  std::string first = argc > 1 ? argv[1] : "--list";
  if (first == "--list" || first == "--all") {
    for (const Case &c : cases) first == "--all" ? run(c, 0) : (void)puts(c.name.c_str());
    return 0;
  }
  bool is_steady = first == "--steady" && argc > 2;
  for (int i = is_steady ? 3 : 1; i < argc; i++) {
    auto found =
        std::find_if(cases.begin(), cases.end(), [&](auto &c) { return c.name == argv[i]; });
    if (found == cases.end()) return fprintf(stderr, "no such case: %s\n", argv[i]), 2;
    run(*found, is_steady ? atof(argv[2]) : 0);
  }
}
