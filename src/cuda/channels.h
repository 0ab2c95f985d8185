// The runtime API's description of a texel, to and from the driver API's.
#pragma once

#include "cuda/api.h"
#include "ir/texture/texture.h"

CUresult cuda_read_channels(const struct cudaChannelFormatDesc *channels, CUarray_format *format,
                            unsigned *count);
struct cudaChannelFormatDesc cuda_channels_of(ir_texel_format format);

// Says what Margay lacks, if `status` is CUDA_ERROR_NOT_SUPPORTED. Returns `status`.
CUresult cuda_explain_array(CUresult status);
