// Peer access and copies between devices. Devices of one kind are peers.
#include "runtime/memory/peer.h"

#include "cuda/copy.h"
#include "runtime/graph/capture.h"
#include "runtime/memory/place.h"

static CUresult check_devices(int first, int second) {
  rt_device *d;
  RT_TRY(cuda_device(first, &d));
  return cuda_device(second, &d);
}

static CUresult check_pair(int first, int second) {
  RT_TRY(check_devices(first, second));
  return first == second ? CUDA_ERROR_INVALID_DEVICE : CUDA_SUCCESS;
}

static int are_peers(int first, int second) {
  return rt_are_peers(rt_place_device(first), rt_place_device(second));
}

CUresult cuDeviceCanAccessPeer(int *canAccessPeer, CUdevice dev, CUdevice peerDev) {
  RT_TRY(check_devices(dev, peerDev));
  return CUDA_GIVE(canAccessPeer, are_peers(dev, peerDev));
}
CUDA_ALIAS(cudaDeviceCanAccessPeer, cuDeviceCanAccessPeer);

CUresult cuDeviceGetP2PAttribute(int *value, CUdevice_P2PAttribute attrib, CUdevice srcDevice,
                                 CUdevice dstDevice) {
  RT_TRY(check_pair(srcDevice, dstDevice));
  switch (attrib) {
  case CU_DEVICE_P2P_ATTRIBUTE_ACCESS_SUPPORTED:
  case CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED:
  case CU_DEVICE_P2P_ATTRIBUTE_CUDA_ARRAY_ACCESS_SUPPORTED:
    return CUDA_GIVE(value, are_peers(srcDevice, dstDevice));
  case CU_DEVICE_P2P_ATTRIBUTE_PERFORMANCE_RANK:
  case CU_DEVICE_P2P_ATTRIBUTE_ONLY_PARTIAL_NATIVE_ATOMIC_SUPPORTED: return CUDA_GIVE(value, 0);
  default: return CUDA_ERROR_INVALID_VALUE;
  }
}
CUDA_ALIAS(cudaDeviceGetP2PAttribute, cuDeviceGetP2PAttribute);

// Atomics

// The forms of an operation that PTX has for sm_90.
static unsigned forms_of(CUatomicOperation operation) {
  enum {
    NARROW = CU_ATOMIC_CAPABILITY_UNSIGNED | CU_ATOMIC_CAPABILITY_SCALAR_32,
    INTEGERS = NARROW | CU_ATOMIC_CAPABILITY_SIGNED | CU_ATOMIC_CAPABILITY_SCALAR_64,
  };
  switch (operation) {
  case CU_ATOMIC_OPERATION_INTEGER_INCREMENT:
  case CU_ATOMIC_OPERATION_INTEGER_DECREMENT: return NARROW | CU_ATOMIC_CAPABILITY_REDUCTION;
  case CU_ATOMIC_OPERATION_EXCHANGE:
  case CU_ATOMIC_OPERATION_CAS: return INTEGERS | CU_ATOMIC_CAPABILITY_SCALAR_128;
  case CU_ATOMIC_OPERATION_FLOAT_ADD:
    return CU_ATOMIC_CAPABILITY_SIGNED | CU_ATOMIC_CAPABILITY_REDUCTION |
           CU_ATOMIC_CAPABILITY_SCALAR_32 | CU_ATOMIC_CAPABILITY_SCALAR_64 |
           CU_ATOMIC_CAPABILITY_VECTOR_32x4;
  case CU_ATOMIC_OPERATION_FLOAT_MIN:
  case CU_ATOMIC_OPERATION_FLOAT_MAX: return 0;
  default: return INTEGERS | CU_ATOMIC_CAPABILITY_REDUCTION;
  }
}

static CUresult list_atomics(unsigned *capabilities, const CUatomicOperation *operations,
                             unsigned count, bool are_native) {
  if (!capabilities || !operations || !count) return CUDA_ERROR_INVALID_VALUE;
  for (unsigned i = 0; i < count; i++) {
    if ((unsigned)operations[i] >= CU_ATOMIC_OPERATION_MAX) return CUDA_ERROR_INVALID_VALUE;
    capabilities[i] = are_native ? forms_of(operations[i]) : 0;
  }
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetP2PAtomicCapabilities(unsigned *capabilities,
                                          const CUatomicOperation *operations, unsigned count,
                                          CUdevice srcDevice, CUdevice dstDevice) {
  RT_TRY(check_pair(srcDevice, dstDevice));
  return list_atomics(capabilities, operations, count, true);
}
CUDA_ALIAS(cudaDeviceGetP2PAtomicCapabilities, cuDeviceGetP2PAtomicCapabilities);

CUresult cuDeviceGetHostAtomicCapabilities(unsigned *capabilities,
                                           const CUatomicOperation *operations, unsigned count,
                                           CUdevice dev) {
  int are_native;
  RT_TRY(cuDeviceGetAttribute(&are_native, CU_DEVICE_ATTRIBUTE_HOST_NATIVE_ATOMIC_SUPPORTED, dev));
  return list_atomics(capabilities, operations, count, are_native);
}
CUDA_ALIAS(cudaDeviceGetHostAtomicCapabilities, cuDeviceGetHostAtomicCapabilities);

// Access

static CUresult contexts_of(CUcontext handle, rt_context **current, rt_context **peer) {
  RT_TRY(cuda_context(current));
  return handle ? cuda_context_of(handle, peer) : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuCtxEnablePeerAccess(CUcontext peerContext, unsigned Flags) {
  rt_context *context, *peer;
  RT_TRY(contexts_of(peerContext, &context, &peer));
  return Flags ? CUDA_ERROR_INVALID_VALUE : rt_peer_enable(context, peer);
}

CUresult cuCtxDisablePeerAccess(CUcontext peerContext) {
  rt_context *context, *peer;
  RT_TRY(contexts_of(peerContext, &context, &peer));
  return rt_peer_disable(context, peer);
}

cudaError_t cudaDeviceEnablePeerAccess(int peerDevice, unsigned flags) {
  rt_device *d;
  RT_TRY(cuda_device(peerDevice, &d));
  return cuCtxEnablePeerAccess(cuda_primary_context(d), flags);
}

cudaError_t cudaDeviceDisablePeerAccess(int peerDevice) {
  rt_device *d;
  RT_TRY(cuda_device(peerDevice, &d));
  return cuCtxDisablePeerAccess(cuda_primary_context(d));
}

// Copies. The addresses say which devices they are on, so the arguments that do are only checked.

static CUresult check_not_capturing(CUstream handle) {
  rt_stream *stream;
  if (handle == CUDA_SYNCHRONOUS) return CUDA_SUCCESS;
  RT_TRY(cuda_stream(handle, &stream));
  return stream->capture ? rt_capture_spoil(stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED)
                         : CUDA_SUCCESS;
}

CUresult cuMemcpyPeerAsync(CUdeviceptr dstDevice, CUcontext dstContext, CUdeviceptr srcDevice,
                           CUcontext srcContext, size_t ByteCount, CUstream hStream) {
  rt_context *context;
  RT_TRY(cuda_context_of(dstContext, &context));
  RT_TRY(cuda_context_of(srcContext, &context));
  RT_TRY(check_not_capturing(hStream));
  return cuMemcpyDtoDAsync(dstDevice, srcDevice, ByteCount, hStream);
}

CUresult cuMemcpyPeer(CUdeviceptr dstDevice, CUcontext dstContext, CUdeviceptr srcDevice,
                      CUcontext srcContext, size_t ByteCount) {
  return cuMemcpyPeerAsync(dstDevice, dstContext, srcDevice, srcContext, ByteCount,
                           CUDA_SYNCHRONOUS);
}

cudaError_t cudaMemcpyPeerAsync(void *dst, int dstDevice, const void *src, int srcDevice,
                                size_t count, cudaStream_t stream) {
  RT_TRY(check_devices(dstDevice, srcDevice));
  RT_TRY(check_not_capturing(stream));
  return cudaMemcpyAsync(dst, src, count, cudaMemcpyDeviceToDevice, stream);
}

cudaError_t cudaMemcpyPeer(void *dst, int dstDevice, const void *src, int srcDevice, size_t count) {
  return cudaMemcpyPeerAsync(dst, dstDevice, src, srcDevice, count, CUDA_SYNCHRONOUS);
}

cudaError_t cudaMemcpy3DPeerAsync(const struct cudaMemcpy3DPeerParms *p, cudaStream_t stream) {
  if (!p) return cudaErrorInvalidValue;
  RT_TRY(check_devices(p->dstDevice, p->srcDevice));
  struct cudaMemcpy3DParms box = {p->srcArray, p->srcPos, p->srcPtr, p->dstArray,
                                  p->dstPos,   p->dstPtr, p->extent, cudaMemcpyDeviceToDevice};
  return cudaMemcpy3DAsync(&box, stream);
}

cudaError_t cudaMemcpy3DPeer(const struct cudaMemcpy3DPeerParms *p) {
  return cudaMemcpy3DPeerAsync(p, CUDA_SYNCHRONOUS);
}
