// Graphs by stream capture: fork and join, copies, a host node, replay, whole-graph update.
#include "../common.h"

constexpr int N = 256;

__global__ void step(u32 *v, u32 k) {
  v[threadIdx.x] = v[threadIdx.x] * k + threadIdx.x;
}
__global__ void join(u32 *a, const u32 *b) {
  a[threadIdx.x] += b[N - 1 - threadIdx.x];
}

static int host_calls = 0;
static void CUDART_CB count(void *) {
  host_calls++;
}

static cudaGraph_t capture(cudaStream_t main, u32 *a, u32 *b, u32 *pinned, u32 k) {
  cudaStream_t side;
  cudaEvent_t forked, joined;
  cudaGraph_t graph;
  cudaStreamCaptureStatus status;
  CHECK(cudaStreamCreate(&side));
  CHECK(cudaEventCreate(&forked));
  CHECK(cudaEventCreate(&joined));

  CHECK(cudaStreamBeginCapture(main, cudaStreamCaptureModeGlobal));
  CHECK(cudaMemsetAsync(b, 2, N * sizeof(u32), main));
  CHECK(cudaEventRecord(forked, main));
  CHECK(cudaStreamWaitEvent(side, forked));
  step<<<1, N, 0, main>>>(a, k);
  step<<<1, N, 0, side>>>(b, k + 2);
  CHECK(cudaStreamIsCapturing(side, &status));
  CHECK(cudaEventRecord(joined, side));
  CHECK(cudaStreamWaitEvent(main, joined));
  join<<<1, N, 0, main>>>(a, b);
  CHECK(cudaMemcpyAsync(pinned, a, N * sizeof(u32), cudaMemcpyDeviceToHost, main));
  CHECK(cudaLaunchHostFunc(main, count, nullptr));
  CHECK(cudaStreamEndCapture(main, &graph));

  size_t nodes;
  CHECK(cudaGraphGetNodes(graph, nullptr, &nodes));
  printf("captured %zu nodes, side stream was capturing: %d\n", nodes,
         status == cudaStreamCaptureStatusActive);
  CHECK(cudaEventDestroy(forked));
  CHECK(cudaEventDestroy(joined));
  CHECK(cudaStreamDestroy(side));
  return graph;
}

int main() {
  Buffer<u32> a(random_ints<u32>(N, 0, 999, 1)), b(N);
  u32 *pinned;
  cudaStream_t stream;
  CHECK(cudaMallocHost(&pinned, a.bytes()));
  CHECK(cudaStreamCreate(&stream));
  print_hash("before capture", a.host());
  cudaGraph_t first = capture(stream, a, b, pinned, 3);
  print_hash("after capture", a.host());

  cudaGraphExec_t exec;
  CHECK(cudaGraphInstantiate(&exec, first));
  for (int i = 0; i < 3; i++) CHECK(cudaGraphLaunch(exec, stream));
  CHECK(cudaStreamSynchronize(stream));
  print_hash("three replays", pinned, N);

  cudaGraph_t second = capture(stream, a, b, pinned, 11);
  cudaGraphExecUpdateResultInfo info;
  CHECK(cudaGraphExecUpdate(exec, second, &info));
  CHECK(cudaGraphLaunch(exec, stream));
  CHECK(cudaStreamSynchronize(stream));
  print_hash("after update", pinned, N);
  printf("host node calls: %d\n", host_calls);

  CHECK(cudaGraphExecDestroy(exec));
  CHECK(cudaGraphDestroy(first));
  CHECK(cudaGraphDestroy(second));
  CHECK(cudaStreamDestroy(stream));
  CHECK(cudaFreeHost(pinned));
}
