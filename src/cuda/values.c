#include "cuda/values.h"

#include "runtime/memory.h"

enum { MOST_STEPS = 256 };

static CUresult check_word(CUdeviceptr address, unsigned size, unsigned flags, unsigned allowed) {
  bool valid = rt_memory_find(address) && address % size == 0 && !(flags & ~allowed);
  return valid ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static CUresult check_step(const CUstreamBatchMemOpParams *step) {
  enum { TESTS = 3 };
  switch (step->operation) {
  case CU_STREAM_MEM_OP_WAIT_VALUE_32:
  case CU_STREAM_MEM_OP_WAIT_VALUE_64:
    if (step->waitValue.flags & CU_STREAM_WAIT_VALUE_FLUSH) return CUDA_ERROR_NOT_SUPPORTED;
    return check_word(step->waitValue.address,
                      step->operation == CU_STREAM_MEM_OP_WAIT_VALUE_64 ? 8 : 4,
                      step->waitValue.flags, TESTS);
  case CU_STREAM_MEM_OP_WRITE_VALUE_32:
  case CU_STREAM_MEM_OP_WRITE_VALUE_64:
    return check_word(step->writeValue.address,
                      step->operation == CU_STREAM_MEM_OP_WRITE_VALUE_64 ? 8 : 4,
                      step->writeValue.flags, CU_STREAM_WRITE_VALUE_NO_MEMORY_BARRIER);
  case CU_STREAM_MEM_OP_BARRIER: return CUDA_SUCCESS;
  case CU_STREAM_MEM_OP_FLUSH_REMOTE_WRITES: return CUDA_ERROR_NOT_SUPPORTED;
  default: return CUDA_ERROR_INVALID_VALUE;
  }
}

CUresult cuda_value_batch(const CUstreamBatchMemOpParams *steps, unsigned count, unsigned flags,
                          rt_operation *operation) {
  RT_TRY(cuda_ready());
  if (flags || count > MOST_STEPS || (count && !steps)) return CUDA_ERROR_INVALID_VALUE;
  for (unsigned i = 0; i < count; i++) RT_TRY(check_step(&steps[i]));
  *operation =
      (rt_operation){.kind = RT_VALUE_BATCH, .data = steps, .data_size = count * sizeof *steps};
  return CUDA_SUCCESS;
}

CUresult cuStreamBatchMemOp(CUstream stream, unsigned count, CUstreamBatchMemOpParams *paramArray,
                            unsigned flags) {
  rt_operation operation;
  RT_TRY(cuda_value_batch(paramArray, count, flags, &operation));
  return cuda_submit(stream, &operation);
}
CUDA_ALIAS(cuStreamBatchMemOp, cuStreamBatchMemOp_v2);

// Waits and writes are described alike.
static CUresult one_step(CUstream stream, CUstreamBatchMemOpType type, CUdeviceptr address,
                         uint64_t value, unsigned flags) {
  CUstreamBatchMemOpParams step = {
      .waitValue = {.operation = type, .address = address, .value64 = value, .flags = flags}};
  return cuStreamBatchMemOp(stream, 1, &step, 0);
}

CUresult cuStreamWaitValue32(CUstream stream, CUdeviceptr addr, cuuint32_t value, unsigned flags) {
  return one_step(stream, CU_STREAM_MEM_OP_WAIT_VALUE_32, addr, value, flags);
}
CUDA_ALIAS(cuStreamWaitValue32, cuStreamWaitValue32_v2);

CUresult cuStreamWaitValue64(CUstream stream, CUdeviceptr addr, cuuint64_t value, unsigned flags) {
  return one_step(stream, CU_STREAM_MEM_OP_WAIT_VALUE_64, addr, value, flags);
}
CUDA_ALIAS(cuStreamWaitValue64, cuStreamWaitValue64_v2);

CUresult cuStreamWriteValue32(CUstream stream, CUdeviceptr addr, cuuint32_t value, unsigned flags) {
  return one_step(stream, CU_STREAM_MEM_OP_WRITE_VALUE_32, addr, value, flags);
}
CUDA_ALIAS(cuStreamWriteValue32, cuStreamWriteValue32_v2);

CUresult cuStreamWriteValue64(CUstream stream, CUdeviceptr addr, cuuint64_t value, unsigned flags) {
  return one_step(stream, CU_STREAM_MEM_OP_WRITE_VALUE_64, addr, value, flags);
}
CUDA_ALIAS(cuStreamWriteValue64, cuStreamWriteValue64_v2);
