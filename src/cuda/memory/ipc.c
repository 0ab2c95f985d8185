// Handles of memory and events for other processes.
#include <string.h>
#include <unistd.h>

#include "cuda/api.h"
#include "runtime/memory/shared_event.h"

// A handle is an array of bytes, which may have any alignment.
static rt_ticket ticket_in(const void *handle) {
  rt_ticket ticket;
  memcpy(&ticket, handle, sizeof ticket);
  return ticket;
}

CUresult cuIpcGetMemHandle(CUipcMemHandle *pHandle, CUdeviceptr dptr) {
  rt_context *context;
  RT_TRY(cuda_context(&context));
  if (!pHandle) return CUDA_ERROR_INVALID_VALUE;
  rt_ticket ticket;
  RT_TRY(rt_share_export(dptr, &ticket));
  memcpy(pHandle, &ticket, sizeof *pHandle);
  return CUDA_SUCCESS;
}
CUDA_ALIAS(cudaIpcGetMemHandle, cuIpcGetMemHandle);

CUresult cuIpcOpenMemHandle(CUdeviceptr *pdptr, CUipcMemHandle handle, unsigned Flags) {
  rt_context *context;
  RT_TRY(cuda_context(&context));
  rt_ticket ticket = ticket_in(&handle);
  if (!pdptr || Flags != CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS || ticket.kind != RT_TICKET_MEMORY)
    return CUDA_ERROR_INVALID_VALUE;
  if (ticket.memory.process == getpid()) return CUDA_ERROR_INVALID_CONTEXT;
  rt_device *home = rt_device_with_identity(ticket.device);
  rt_allocation description = {.device = home ? home : context->device, .kind = RT_MEMORY_DEVICE};
  uint64_t address;
  RT_TRY(rt_share_open(&ticket, context, description, &address));
  return CUDA_GIVE(pdptr, address);
}
CUDA_ALIAS(cuIpcOpenMemHandle, cuIpcOpenMemHandle_v2);
CUDA_ALIAS(cudaIpcOpenMemHandle, cuIpcOpenMemHandle_v2);

CUresult cuIpcCloseMemHandle(CUdeviceptr dptr) {
  rt_context *context;
  RT_TRY(cuda_context(&context));
  return rt_share_close(dptr);
}
CUDA_ALIAS(cudaIpcCloseMemHandle, cuIpcCloseMemHandle);

CUresult cuIpcGetEventHandle(CUipcEventHandle *pHandle, CUevent event) {
  RT_TRY(cuda_event(event));
  if (!pHandle) return CUDA_ERROR_INVALID_VALUE;
  rt_ticket ticket;
  RT_TRY(rt_shared_event_export(event, &ticket));
  memcpy(pHandle, &ticket, sizeof *pHandle);
  return CUDA_SUCCESS;
}
CUDA_ALIAS(cudaIpcGetEventHandle, cuIpcGetEventHandle);

CUresult cuIpcOpenEventHandle(CUevent *phEvent, CUipcEventHandle handle) {
  rt_context *context;
  RT_TRY(cuda_context(&context));
  rt_ticket ticket = ticket_in(&handle);
  return phEvent ? rt_shared_event_open(&ticket, context, phEvent) : CUDA_ERROR_INVALID_VALUE;
}
CUDA_ALIAS(cudaIpcOpenEventHandle, cuIpcOpenEventHandle);
