// Graphs and stream capture at their edges.
#include "probe.h"

__global__ void append(long long *p, int digit) {
  *p = *p * 10 + digit;
}
__global__ void clear(long long *p) {
  *p = 0;
}
__global__ void copy(long long *to, const long long *from) {
  *to = *from;
}
__global__ void choose(cudaGraphConditionalHandle handle, const long long *value) {
  cudaGraphSetConditional(handle, *value);
}
__global__ void until(cudaGraphConditionalHandle handle, const long long *p, int limit) {
  cudaGraphSetConditional(handle, *p < limit);
}

static long long *p;
static cudaStream_t s;
static cudaGraph_t g;

static void start() {
  p = on_device<long long>(4);
  s = new_stream();
  OK(cudaGraphCreate(&g, 0));
}

static cudaKernelNodeParams appending(int digit) {
  static int kept;
  static void *arguments[] = {&p, &kept};
  kept = digit;
  return {(void *)append, 1, 1, 0, arguments, nullptr};
}

static cudaGraphNode_t add_append(cudaGraph_t graph, int digit,
                                  std::vector<cudaGraphNode_t> after = {}) {
  cudaGraphNode_t node = nullptr;
  cudaKernelNodeParams params = appending(digit);
  OK(cudaGraphAddKernelNode(&node, graph, after.data(), after.size(), &params));
  return node;
}

static cudaGraphExec_t instantiate(cudaGraph_t graph, unsigned flags = 0) {
  cudaGraphExec_t executable = nullptr;
  OK(cudaGraphInstantiate(&executable, graph, flags));
  return executable;
}

static long long result_of(cudaGraphExec_t executable) {
  clear<<<1, 1, 0, s>>>(p);
  OK(cudaGraphLaunch(executable, s));
  return read(p);
}

static void show_shape(cudaGraph_t graph) {
  cudaGraphNode_t nodes[32];
  size_t count = 32, edges = 0, roots = 0;
  OK(cudaGraphGetNodes(graph, nodes, &count));
  OK(cudaGraphGetEdges(graph, nullptr, nullptr, nullptr, &edges));
  OK(cudaGraphGetRootNodes(graph, nullptr, &roots));
  printf("%zu edges, %zu roots, types", edges, roots);
  for (size_t i = 0; i < count; i++) {
    cudaGraphNodeType type;
    OK(cudaGraphNodeGetType(nodes[i], &type));
    printf(" %d", type);
  }
  printf("\n");
}

static void structure() {
  start();
  cudaGraph_t other, clone;
  cudaGraphExec_t executable;
  cudaGraphNode_t a = add_append(g, 1), b = add_append(g, 2, {a}), c = add_append(g, 3, {b}), node;
  cudaGraphNode_t twice[] = {a, a};
  SHOW(cudaGraphCreate(&other, 1));
  OK(cudaGraphCreate(&other, 0));
  VALUE(result_of(instantiate(other)));
  SHOW(cudaGraphAddEmptyNode(&node, other, &a, 1));
  SHOW(cudaGraphAddEmptyNode(&node, g, twice, 2));
  SHOW(cudaGraphAddEmptyNode(&node, g, nullptr, 1));
  SHOW(cudaGraphAddDependencies(g, &a, &b, nullptr, 1));
  SHOW(cudaGraphAddDependencies(g, &a, &a, nullptr, 1));
  SHOW(cudaGraphRemoveDependencies(g, &a, &c, nullptr, 1));
  SHOW(cudaGraphAddDependencies(g, &c, &a, nullptr, 1));
  cudaGraphInstantiateParams params = {};
  SHOW(cudaGraphInstantiateWithParams(&executable, g, &params));
  VALUE(params.result_out);
  OK(cudaGraphRemoveDependencies(g, &b, &c, nullptr, 1));
  VALUE(result_of(instantiate(g)));
  SHOW(cudaGraphInstantiate(&executable, g, 64));
  SHOW(cudaGraphDestroy(nullptr));
  SHOW(cudaGraphLaunch(nullptr, s));

  OK(cudaGraphClone(&clone, g));
  OK(cudaGraphNodeFindInClone(&node, a, clone));
  SHOW(cudaGraphNodeFindInClone(&node, a, other));
  OK(cudaGraphNodeFindInClone(&node, c, clone));
  OK(cudaGraphDestroyNode(node));
  SHOW(cudaGraphNodeFindInClone(&node, c, clone));
  OK(cudaGraphAddChildGraphNode(&node, g, &b, 1, clone));
  add_append(g, 9, {node});
  show_shape(g);
  VALUE(result_of(instantiate(g)));

  cudaKernelNodeParams kernel;
  cudaMemsetParams fill = {p, 0, 7, 4, 2, 1};
  cudaMemcpy3DParms box;
  OK(cudaGraphKernelNodeGetParams(b, &kernel));
  VALUE(kernel.func == (void *)append);
  VALUE(*(int *)kernel.kernelParams[1]);
  kernel.gridDim.x = 0;
  SHOW(cudaGraphKernelNodeSetParams(b, &kernel));
  SHOW(cudaGraphMemsetNodeSetParams(b, &fill));
  SHOW((fill.elementSize = 3, cudaGraphAddMemsetNode(&node, g, nullptr, 0, &fill)));
  SHOW(cudaGraphAddMemcpyNode1D(&node, g, nullptr, 0, p, p + 1, 0, cudaMemcpyDefault));
  OK(cudaGraphAddMemcpyNode1D(&node, g, nullptr, 0, p, p + 1, 8, cudaMemcpyDeviceToDevice));
  OK(cudaGraphMemcpyNodeGetParams(node, &box));
  printf("copy of %zu x %zu x %zu, kind %d, from %d\n", box.extent.width, box.extent.height,
         box.extent.depth, box.kind, box.srcPtr.ptr == p + 1);
  SHOW(cudaGraphDebugDotPrint(g, "/nonexistent/graph.dot", 0));
  SHOW(cudaGraphDebugDotPrint(g, "/dev/null", cudaGraphDebugDotFlagsVerbose));
}

static void try_update(const char *what, cudaGraphExec_t executable, cudaGraph_t graph) {
  cudaGraphExecUpdateResultInfo info;
  cudaError_t status = cudaGraphExecUpdate(executable, graph, &info);
  printf("%s: %s, result %d, node %d\n", what, name_of(status), info.result, !!info.errorNode);
}

static void updates() {
  start();
  cudaGraphNode_t a = add_append(g, 1), b = add_append(g, 2, {a}), empty, node;
  OK(cudaGraphAddEmptyNode(&empty, g, &b, 1));
  cudaGraphExec_t executable = instantiate(g);
  VALUE(result_of(executable));

  // A change leaves the launches that are already queued alone.
  Gate gate;
  clear<<<1, 1, 0, s>>>(p);
  OK(cudaGraphLaunch(executable, s));
  cudaKernelNodeParams seven = appending(7);
  OK(cudaGraphExecKernelNodeSetParams(executable, b, &seven));
  OK(cudaGraphLaunch(executable, s));
  OK(cudaGraphNodeSetEnabled(executable, a, 0));
  OK(cudaGraphLaunch(executable, s));
  VALUE(read(p));
  SHOW(cudaGraphNodeSetEnabled(executable, empty, 0));
  SHOW(cudaGraphExecKernelNodeSetParams(executable, empty, &seven));
  SHOW(cudaGraphExecKernelNodeSetParams(executable, add_append(g, 3), &seven));
  try_update("one node more", executable, g);

  cudaGraph_t other;
  OK(cudaGraphCreate(&other, 0));
  cudaGraphNode_t x = add_append(other, 4), y = add_append(other, 5), z = add_append(other, 6, {y});
  try_update("an edge less", executable, other);
  OK(cudaGraphAddDependencies(other, &x, &y, nullptr, 1));
  try_update("another type", executable, other);
  OK(cudaGraphDestroyNode(z));
  OK(cudaGraphAddEmptyNode(&node, other, &y, 1));
  try_update("other parameters", executable, other);
  VALUE(result_of(executable));
  OK(cudaGraphNodeSetEnabled(executable, a, 1));
  VALUE(result_of(executable));

  // Launches of one executable do not overlap, even in different streams.
  cudaStream_t second = new_stream(cudaStreamNonBlocking);
  gate.block(s);
  OK(cudaGraphLaunch(executable, s));
  OK(cudaGraphLaunch(executable, second));
  OK(cudaGraphExecDestroy(executable));
  usleep(20000);
  SHOW(cudaStreamQuery(second));
  gate.open();
  VALUE(read(p));
}

template <class F>
static void while_capturing(const char *what, F call,
                            cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal) {
  cudaGraph_t graph;
  cudaStreamCaptureStatus status;
  OK(cudaStreamBeginCapture(s, mode));
  clear<<<1, 1, 0, s>>>(p);
  printf("%s: %s", what, name_of(call()));
  OK(cudaStreamIsCapturing(s, &status));
  printf(", status %d, %s\n", status, name_of(cudaStreamEndCapture(s, &graph)));
}
#define WHILE_CAPTURING(...) while_capturing(#__VA_ARGS__, [&] { return __VA_ARGS__; })

static void capture_errors() {
  start();
  cudaStream_t t = new_stream();
  cudaEvent_t e = new_event(), earlier = new_event(), fresh = new_event();
  cudaGraphExec_t executable = instantiate(g);
  cudaStreamCaptureStatus status;
  cudaGraph_t graph;
  long long host, *q;
  void *arguments[] = {&p};
  OK(cudaEventRecord(earlier, t));
  SHOW(cudaStreamBeginCapture(0, cudaStreamCaptureModeGlobal));
  SHOW(cudaStreamEndCapture(s, &graph));
  SHOW(cudaStreamUpdateCaptureDependencies(s, nullptr, nullptr, 0));
  WHILE_CAPTURING(cudaStreamBeginCapture(s, cudaStreamCaptureModeGlobal));
  WHILE_CAPTURING(cudaStreamSynchronize(s));
  WHILE_CAPTURING(cudaStreamQuery(s));
  WHILE_CAPTURING(cudaStreamSynchronize(t));
  WHILE_CAPTURING(cudaStreamQuery(t));
  WHILE_CAPTURING(cudaEventQuery(earlier));
  WHILE_CAPTURING(cudaDeviceSynchronize());
  WHILE_CAPTURING(cudaMalloc(&q, 8));
  while_capturing("relaxed", [&] { return cudaMalloc(&q, 8); }, cudaStreamCaptureModeRelaxed);
  WHILE_CAPTURING(cudaFree(q));
  WHILE_CAPTURING(cudaMallocHost(&q, 8));
  WHILE_CAPTURING(cudaMemcpy(&host, p, 8, cudaMemcpyDefault));
  WHILE_CAPTURING(cudaMemcpyAsync(&host, p, 8, cudaMemcpyDefault, s));
  WHILE_CAPTURING(cudaMemcpyAsync(p, &host, 800, cudaMemcpyDefault, s));
  WHILE_CAPTURING(cudaLaunchKernel((void *)clear, 1, 1, arguments, 0, 0));
  WHILE_CAPTURING(cudaLaunchKernel((void *)clear, 0, 1, arguments, 0, s));
  WHILE_CAPTURING(cudaStreamIsCapturing(0, &status));
  WHILE_CAPTURING(cudaStreamAddCallback(s, [](cudaStream_t, cudaError_t, void *) {}, nullptr, 0));
  WHILE_CAPTURING(cudaGraphLaunch(executable, s));
  WHILE_CAPTURING(cudaStreamWaitEvent(s, earlier));
  WHILE_CAPTURING(cudaStreamWaitEvent(s, fresh));
  WHILE_CAPTURING(cudaEventRecord(e, s), cudaEventQuery(e));
  WHILE_CAPTURING(cudaEventRecord(e, s), cudaEventSynchronize(e));
  WHILE_CAPTURING(cudaEventRecord(e, s), cudaStreamWaitEvent(0, e));
  WHILE_CAPTURING(cudaEventRecord(e, s), cudaStreamWaitEvent(t, e));
  WHILE_CAPTURING(cudaEventRecord(e, s), cudaStreamWaitEvent(t, e), cudaMemsetAsync(p, 0, 8, t));
  WHILE_CAPTURING(cudaEventRecord(e, s), cudaStreamWaitEvent(t, e),
                  cudaStreamEndCapture(t, &graph));
  WHILE_CAPTURING(cudaEventRecord(e, s));
  SHOW(cudaEventQuery(e));
  SHOW(cudaEventSynchronize(e));
  SHOW(cudaStreamWaitEvent(t, e));
  WHILE_CAPTURING(cudaStreamWaitEvent(s, e));
  OK(cudaStreamBeginCapture(s, cudaStreamCaptureModeThreadLocal));
  std::thread([&] {
    SHOW(cudaMalloc(&q, 8));
    SHOW(cudaStreamEndCapture(s, &graph));
  }).join();
  SHOW(cudaStreamEndCapture(s, &graph));
}

static void capturing() {
  start();
  cudaStream_t t = new_stream(cudaStreamNonBlocking);
  cudaEvent_t fork = new_event(), join = new_event(), outside = new_event();
  cudaStreamCaptureStatus status;
  const cudaGraphNode_t *frontier;
  size_t count;
  static long long seen, host;
  OK(cudaStreamBeginCapture(s, cudaStreamCaptureModeGlobal));
  append<<<1, 1, 0, s>>>(p, 1);
  OK(cudaEventRecord(fork, s));
  OK(cudaStreamWaitEvent(t, fork));
  OK(cudaMemsetAsync(p + 1, 1, 8, t));
  OK(cudaEventRecord(join, t));
  append<<<1, 1, 0, s>>>(p, 2);
  OK(cudaStreamWaitEvent(s, join));
  OK(cudaStreamGetCaptureInfo(s, &status, nullptr, &g, &frontier, nullptr, &count));
  VALUE(count);
  cudaGraphNode_t own = add_append(g, 3, {frontier, frontier + count});
  OK(cudaStreamUpdateCaptureDependencies(s, &own, nullptr, 1, cudaStreamSetCaptureDependencies));
  OK(cudaMemcpyAsync(&host, p, 8, cudaMemcpyDeviceToHost, s));
  OK(cudaLaunchHostFunc(s, [](void *) { seen = host; }, nullptr));
  OK(cudaEventRecordWithFlags(outside, s, cudaEventRecordExternal));
  OK(cudaStreamEndCapture(s, &g));
  show_shape(g);
  OK(cudaGraphLaunch(instantiate(g), s));
  OK(cudaEventSynchronize(outside));
  VALUE(seen);
}

static cudaGraph_t *add_conditional(cudaGraph_t graph, cudaGraphConditionalHandle handle,
                                    cudaGraphConditionalNodeType type, unsigned size,
                                    cudaGraphNode_t after) {
  cudaGraphNode_t node;
  cudaGraphNodeParams params = {cudaGraphNodeTypeConditional};
  params.conditional = {handle, type, size};
  SHOW(cudaGraphAddNode(&node, graph, &after, nullptr, after ? 1 : 0, &params));
  return params.conditional.phGraph_out;
}

static void conditionals() {
  start();
  cudaGraphConditionalHandle handle;
  for (auto [type, size] : {std::pair(cudaGraphCondTypeIf, 1),
                            {cudaGraphCondTypeIf, 2},
                            {cudaGraphCondTypeSwitch, 3}}) {
    cudaGraphNode_t first;
    long long *value = p + 1;
    void *arguments[] = {&handle, &value};
    cudaKernelNodeParams chooser = {(void *)choose, 1, 1, 0, arguments, nullptr};
    OK(cudaGraphCreate(&g, 0));
    OK(cudaGraphConditionalHandleCreate(&handle, g));
    OK(cudaGraphAddKernelNode(&first, g, nullptr, 0, &chooser));
    // An H100 needs no edge from the kernel, so one of the three goes without.
    cudaGraph_t *bodies = add_conditional(g, handle, type, size, size == 2 ? nullptr : first);
    for (int i = 0; i < size; i++) add_append(bodies[i], i + 1);
    cudaGraphExec_t executable = instantiate(g);
    for (long long choice = 0; choice < 4; choice++) {
      OK(cudaMemcpy(value, &choice, 8, cudaMemcpyHostToDevice));
      printf("%lld\n", result_of(executable));
    }
  }

  cudaGraph_t clone;
  OK(cudaGraphCreate(&g, 0));
  OK(cudaGraphConditionalHandleCreate(&handle, g, 1, cudaGraphCondAssignDefault));
  add_conditional(g, handle, cudaGraphCondTypeWhile, 2, nullptr);
  cudaGraph_t body = *add_conditional(g, handle, cudaGraphCondTypeWhile, 1, nullptr);
  OK(cudaStreamBeginCaptureToGraph(s, body, nullptr, nullptr, 0, cudaStreamCaptureModeGlobal));
  append<<<1, 1, 0, s>>>(p, 4);
  until<<<1, 1, 0, s>>>(handle, p, 10000);
  OK(cudaStreamEndCapture(s, nullptr));
  cudaGraphExec_t executable = instantiate(g);
  VALUE(result_of(executable));
  VALUE(result_of(executable));
  SHOW(cudaGraphClone(&clone, g));
}

static void memory_nodes() {
  start();
  cudaGraph_t freeing, clone;
  cudaGraphNode_t node, freed;
  cudaMemAllocNodeParams params = {};
  params.poolProps.allocType = cudaMemAllocationTypePinned;
  params.poolProps.location = {cudaMemLocationTypeDevice, 0};
  SHOW(cudaGraphAddMemAllocNode(&node, g, nullptr, 0, &params));
  params.bytesize = 1 << 20;
  OK(cudaGraphAddMemAllocNode(&node, g, nullptr, 0, &params));
  SHOW(cudaGraphAddMemFreeNode(&freed, g, &node, 1, p));
  SHOW(cudaGraphClone(&clone, g));
  SHOW(cudaGraphDestroyNode(node));
  OK(cudaGraphCreate(&freeing, 0));
  OK(cudaGraphAddMemFreeNode(&freed, freeing, nullptr, 0, params.dptr));
  cudaGraphExec_t allocates = instantiate(g), frees = instantiate(freeing);
  SHOW(cudaGraphLaunch(frees, s));
  SHOW(cudaGraphLaunch(allocates, s));
  SHOW(cudaGraphLaunch(allocates, s));
  SHOW(cudaMemsetAsync(params.dptr, 1, 1 << 20, s));
  SHOW(cudaGraphLaunch(frees, s));
  SHOW(cudaGraphLaunch(allocates, s));
  SHOW(cudaFreeAsync(params.dptr, s));
  SHOW(cudaGraphLaunch(allocates, s));
  OK(cudaDeviceSynchronize());
  SHOW(cudaFree(params.dptr));
  SHOW(cudaFree(params.dptr));
  OK(cudaGraphExecDestroy(allocates));
  allocates = instantiate(g, cudaGraphInstantiateFlagAutoFreeOnLaunch);
  SHOW(cudaGraphLaunch(allocates, s));
  SHOW(cudaGraphLaunch(allocates, s));

  long long *temporaries[2];
  OK(cudaStreamBeginCapture(s, cudaStreamCaptureModeGlobal));
  for (long long *&temporary : temporaries) {
    OK(cudaMallocAsync(&temporary, 1 << 21, s));
    copy<<<1, 1, 0, s>>>(temporary, p);
    append<<<1, 1, 0, s>>>(temporary, 5);
    copy<<<1, 1, 0, s>>>(p, temporary);
    OK(cudaFreeAsync(temporary, s));
  }
  OK(cudaStreamEndCapture(s, &g));
  VALUE(temporaries[0] == temporaries[1]);
  show_shape(g);
  cudaGraphExec_t executable = instantiate(g);
  VALUE(result_of(executable));
  VALUE(result_of(executable));
}

static void user_objects() {
  start();
  static std::atomic<int> destroyed;
  auto destroy = [](void *) { destroyed++; };
  cudaUserObject_t object;
  SHOW(cudaUserObjectCreate(&object, nullptr, destroy, 1, 0));
  SHOW(cudaUserObjectCreate(&object, nullptr, destroy, 0, cudaUserObjectNoDestructorSync));
  OK(cudaUserObjectCreate(&object, nullptr, destroy, 2, cudaUserObjectNoDestructorSync));
  OK(cudaGraphRetainUserObject(g, object, 1, cudaGraphUserObjectMove));
  OK(cudaGraphRetainUserObject(g, object, 2));
  OK(cudaGraphReleaseUserObject(g, object, 2));
  OK(cudaUserObjectRelease(object));
  add_append(g, 1);
  cudaGraphExec_t executable = instantiate(g);
  OK(cudaGraphDestroy(g));
  VALUE(result_of(executable));
  VALUE(destroyed);
  OK(cudaGraphExecDestroy(executable));
  for (int i = 0; i < 2000 && !destroyed; i++) usleep(1000);
  VALUE(destroyed);
}

int main() {
  PART(structure);
  PART(updates);
  PART(capture_errors);
  PART(capturing);
  PART(conditionals);
  PART(memory_nodes);
  PART(user_objects);
}
