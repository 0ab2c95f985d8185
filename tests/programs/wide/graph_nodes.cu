// Graphs from explicit nodes: memset, kernel, child graph, copy, host; node update, disabling,
// cloning.
#include "../common.h"

constexpr int N = 200;

__global__ void step(u32 *v, u32 k) {
  v[threadIdx.x] = v[threadIdx.x] * k + threadIdx.x;
}

static u64 last_hash;
static void CUDART_CB digest(void *data) {
  last_hash = fnv(data, N * sizeof(u32));
}

static void launch(const char *label, cudaGraphExec_t exec) {
  CHECK(cudaGraphLaunch(exec, 0));
  SYNC();
  printf("%s: %016llx\n", label, last_hash);
}

int main() {
  Buffer<u32> data(N);
  u32 *pinned, k = 3;
  CHECK(cudaMallocHost(&pinned, data.bytes()));
  cudaGraph_t graph, child, clone;
  cudaGraphNode_t fill, outer, inner, nested, copy, host;
  CHECK(cudaGraphCreate(&graph, 0));
  CHECK(cudaGraphCreate(&child, 0));

  void *arguments[] = {&data.ptr, &k};
  cudaKernelNodeParams kernel = {};
  kernel.func = (void *)step;
  kernel.gridDim = dim3(1);
  kernel.blockDim = dim3(N);
  kernel.kernelParams = arguments;
  cudaMemsetParams pattern = {};
  pattern.dst = data.ptr;
  pattern.value = 0x01020304;
  pattern.elementSize = 4;
  pattern.width = N;
  pattern.height = 1;
  cudaHostNodeParams callback = {digest, pinned};

  // The first two nodes are added in the opposite order to the one they run in.
  CHECK(cudaGraphAddKernelNode(&outer, graph, nullptr, 0, &kernel));
  CHECK(cudaGraphAddMemsetNode(&fill, graph, nullptr, 0, &pattern));
  CHECK(cudaGraphAddDependencies(graph, &fill, &outer, nullptr, 1));
  k = 5; // arguments are copied when a node is added
  CHECK(cudaGraphAddKernelNode(&inner, child, nullptr, 0, &kernel));
  CHECK(cudaGraphAddChildGraphNode(&nested, graph, &outer, 1, child));
  CHECK(cudaGraphAddMemcpyNode1D(&copy, graph, &nested, 1, pinned, data.ptr, data.bytes(),
                                 cudaMemcpyDeviceToHost));
  CHECK(cudaGraphAddHostNode(&host, graph, &copy, 1, &callback));

  size_t nodes, roots;
  cudaGraphNodeType type;
  CHECK(cudaGraphGetNodes(graph, nullptr, &nodes));
  CHECK(cudaGraphGetRootNodes(graph, nullptr, &roots));
  CHECK(cudaGraphNodeGetType(nested, &type));
  printf("nodes %zu, roots %zu, child node type %d\n", nodes, roots, type);

  cudaGraphExec_t exec, cloned;
  CHECK(cudaGraphInstantiate(&exec, graph));
  launch("as built", exec);
  k = 77;
  kernel.blockDim = dim3(N / 2);
  CHECK(cudaGraphExecKernelNodeSetParams(exec, outer, &kernel));
  launch("kernel node updated", exec);
  CHECK(cudaGraphNodeSetEnabled(exec, outer, 0));
  launch("kernel node disabled", exec);
  CHECK(cudaGraphClone(&clone, graph));
  CHECK(cudaGraphInstantiate(&cloned, clone));
  launch("clone of the original", cloned);

  for (cudaGraphExec_t e : {exec, cloned}) CHECK(cudaGraphExecDestroy(e));
  for (cudaGraph_t g : {graph, child, clone}) CHECK(cudaGraphDestroy(g));
  CHECK(cudaFreeHost(pinned));
}
