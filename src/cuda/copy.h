// Every copy and fill of either API, in a stream or in a graph, is first put in the driver's most
// general form, which is then checked and made a transfer.
#pragma once

#include "cuda/api.h"

CUresult cuda_copy_of_bytes(void *to, const void *from, size_t size, enum cudaMemcpyKind kind,
                            CUDA_MEMCPY3D *copy);
CUresult cuda_copy_of_box(const struct cudaMemcpy3DParms *box, CUDA_MEMCPY3D *copy);
CUresult cuda_copy_to_symbol(const void *symbol, const void *from, size_t size, size_t offset,
                             enum cudaMemcpyKind kind, CUDA_MEMCPY3D *copy);
CUresult cuda_copy_from_symbol(void *to, const void *symbol, size_t size, size_t offset,
                               enum cudaMemcpyKind kind, CUDA_MEMCPY3D *copy);

// Makes an array of one end, which the copy's direction must not have put on the host.
CUresult cuda_copy_use_array(CUmemorytype *type, CUarray *member, CUarray array);

CUresult cuda_copy_transfer(const CUDA_MEMCPY3D *copy, device_transfer *transfer);
CUresult cuda_fill_transfer(const CUDA_MEMSET_NODE_PARAMS *fill, device_transfer *transfer);

// Stands for the default stream in a call that is not asynchronous.
#define CUDA_SYNCHRONOUS ((CUstream) - 1)

CUresult cuda_copy_submit(const CUDA_MEMCPY3D *copy, CUstream stream);
// For a checked transfer.
CUresult cuda_transfer_submit(const device_transfer *transfer, CUstream stream);
