// What a device says about itself: an H100's limits or those of the GPU in use, less the features
// that Margay lacks.
#pragma once

#include "runtime/runtime.h"

// The GPU's own answers.
extern int rt_limits[CU_DEVICE_ATTRIBUTE_MAX];
#define RT_LIMIT(name) ((unsigned)rt_limits[CU_DEVICE_ATTRIBUTE_##name])

// All devices take on those of a real GPU, so that any kernel can go to any of them.
void rt_adopt_limits(const int *gpu_attributes);

// `attribute` is below CU_DEVICE_ATTRIBUTE_MAX.
int rt_device_attribute(const rt_device *d, CUdevice_attribute attribute);
void rt_device_name(const rt_device *d, char *name, size_t size);
CUuuid rt_device_uuid(int identity);
