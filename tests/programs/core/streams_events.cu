// Streams, events, host callbacks, default-stream ordering, and launches from several host threads.
// flags: -lpthread
#include <atomic>
#include <string>
#include <thread>

#include "../common.h"

constexpr int N = 1024;

__global__ void step(u32 *v, u32 k) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  v[i] = v[i] * 31 + k + i;
}

__global__ void combine(u32 *a, const u32 *b) {
  a[threadIdx.x] ^= b[N - 1 - threadIdx.x];
}

static std::string order;
static std::atomic<bool> gate_open{false};

static void CUDART_CB note(void *text) {
  order += static_cast<const char *>(text);
}
static void CUDART_CB note_status(cudaStream_t, cudaError_t status, void *) {
  order += status == cudaSuccess ? "ok " : "bad ";
}
static void CUDART_CB gate(void *) {
  while (!gate_open) std::this_thread::yield();
}

static void worker(u32 id, u64 *hash) {
  Buffer<u32> data(N);
  for (u32 k = 0; k < 10; k++) step<<<N / 128, 128, 0, cudaStreamPerThread>>>(data, id * 100 + k);
  CHECK(cudaStreamSynchronize(cudaStreamPerThread));
  *hash = fnv(data.host().data(), data.bytes());
}

int main() {
  Buffer<u32> a(N), b(N);
  cudaStream_t first, second, blocking;
  cudaEvent_t ready, done;
  u32 *pinned;
  CHECK(cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking));
  CHECK(cudaStreamCreateWithPriority(&second, cudaStreamNonBlocking, -1));
  CHECK(cudaStreamCreate(&blocking));
  CHECK(cudaEventCreateWithFlags(&ready, cudaEventDisableTiming));
  CHECK(cudaEventCreate(&done));
  CHECK(cudaMallocHost(&pinned, a.bytes()));

  step<<<4, 256, 0, first>>>(b, 1);
  CHECK(cudaLaunchHostFunc(first, note, (void *)"produced "));
  CHECK(cudaEventRecord(ready, first));
  step<<<4, 256, 0, second>>>(a, 2);
  CHECK(cudaStreamWaitEvent(second, ready));
  combine<<<1, N, 0, second>>>(a, b);
  CHECK(cudaStreamAddCallback(second, note_status, nullptr, 0));
  CHECK(cudaMemcpyAsync(pinned, a, a.bytes(), cudaMemcpyDeviceToHost, second));
  CHECK(cudaLaunchHostFunc(second, note, (void *)"copied"));
  CHECK(cudaEventRecord(done, second));
  CHECK(cudaEventSynchronize(done));
  print_hash("event between streams", pinned, N);
  printf("callback order: %s\n", order.c_str());

  step<<<4, 256, 0, blocking>>>(a, 3);
  step<<<4, 256>>>(a, 4);
  step<<<4, 256, 0, blocking>>>(a, 5);
  print_hash("default stream ordering", a.host());

  CHECK(cudaLaunchHostFunc(first, gate, nullptr));
  CHECK(cudaEventRecord(done, first));
  printf("held stream: %s\n", cudaGetErrorName(cudaStreamQuery(first)));
  printf("held event: %s\n", cudaGetErrorName(cudaEventQuery(done)));
  gate_open = true;
  CHECK(cudaStreamSynchronize(first));
  printf("released stream: %s\n", cudaGetErrorName(cudaStreamQuery(first)));
  printf("released event: %s\n", cudaGetErrorName(cudaEventQuery(done)));

  u64 hashes[4];
  std::vector<std::thread> threads;
  for (u32 id = 0; id < 4; id++) threads.emplace_back(worker, id, &hashes[id]);
  for (auto &thread : threads) thread.join();
  for (int id = 0; id < 4; id++) printf("host thread %d: %016llx\n", id, hashes[id]);

  for (cudaStream_t s : {first, second, blocking}) CHECK(cudaStreamDestroy(s));
  for (cudaEvent_t e : {ready, done}) CHECK(cudaEventDestroy(e));
  CHECK(cudaFreeHost(pinned));
}
