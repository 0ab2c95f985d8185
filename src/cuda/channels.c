#include "cuda/channels.h"

#include <string.h>

#include "runtime/array.h"

enum {
  FIRST_NORMALISED = cudaChannelFormatKindUnsignedNormalized8X1,
  LAST_NORMALISED = cudaChannelFormatKindSignedNormalized16X4,
};

struct cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w,
                                                   enum cudaChannelFormatKind f) {
  return (struct cudaChannelFormatDesc){x, y, z, w, f};
}

CUresult cuda_explain_array(CUresult status) {
  if (status == CUDA_ERROR_NOT_SUPPORTED)
    cuda_say(
        "block-compressed and video formats, and sparse and deferred arrays, are not supported");
  return status;
}

// The normalised kinds are in the same order in both APIs.
static enum cudaChannelFormatKind kind_of(ir_texel_format format) {
  if (format.bits == 10) return cudaChannelFormatKindUnsignedNormalized1010102;
  switch (format.kind) {
  case IR_TEXEL_UNSIGNED: return cudaChannelFormatKindUnsigned;
  case IR_TEXEL_SIGNED: return cudaChannelFormatKindSigned;
  case IR_TEXEL_FLOAT: return cudaChannelFormatKindFloat;
  default: return FIRST_NORMALISED + (rt_array_format(format) - CU_AD_FORMAT_UNORM_INT8X1);
  }
}

struct cudaChannelFormatDesc cuda_channels_of(ir_texel_format format) {
  int more = format.channels == 4 ? format.bits : 0;
  return cudaCreateChannelDesc(format.bits, format.channels > 1 ? format.bits : 0, more,
                               format.bits == 10 ? 2 : more, kind_of(format));
}

static CUresult texel_kind_of(int kind, uint8_t *found) {
  if (kind == cudaChannelFormatKindSigned)
    *found = IR_TEXEL_SIGNED;
  else if (kind == cudaChannelFormatKindUnsigned)
    *found = IR_TEXEL_UNSIGNED;
  else if (kind == cudaChannelFormatKindFloat)
    *found = IR_TEXEL_FLOAT;
  else if (kind >= cudaChannelFormatKindSignedNormalized8X1 && kind <= LAST_NORMALISED)
    *found = IR_TEXEL_SNORM;
  else if (kind == cudaChannelFormatKindNV12 ||
           (kind > LAST_NORMALISED && kind <= cudaChannelFormatKindUnsignedBlockCompressed7SRGB))
    return cuda_explain_array(CUDA_ERROR_NOT_SUPPORTED);
  else
    *found = IR_TEXEL_UNORM;
  return CUDA_SUCCESS;
}

// A description is valid if the format that it suggests is described by it.
CUresult cuda_read_channels(const struct cudaChannelFormatDesc *channels, CUarray_format *format,
                            unsigned *count) {
  if (!channels) return CUDA_ERROR_INVALID_VALUE;
  ir_texel_format guess = {.bits = (uint8_t)channels->x,
                           .channels = channels->w   ? 4
                                       : channels->y ? 2
                                                     : 1};
  RT_TRY(texel_kind_of(channels->f, &guess.kind));
  *format = rt_array_format(guess);
  *count = guess.channels;
  struct cudaChannelFormatDesc again = cuda_channels_of(guess);
  bool is_same = memcmp(&again, channels, sizeof again) == 0;
  return *format && is_same ? CUDA_SUCCESS : (CUresult)cudaErrorInvalidChannelDescriptor;
}
