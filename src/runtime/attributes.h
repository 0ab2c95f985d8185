// What a device says about itself: an H100's limits, less the features that Margay lacks.
#pragma once

#include "runtime/runtime.h"

// The H100's own answers.
extern const int rt_h100[CU_DEVICE_ATTRIBUTE_MAX];
#define RT_LIMIT(name) ((unsigned)rt_h100[CU_DEVICE_ATTRIBUTE_##name])

// `attribute` is below CU_DEVICE_ATTRIBUTE_MAX.
int rt_device_attribute(const rt_device *d, CUdevice_attribute attribute);
void rt_device_name(const rt_device *d, char *name, size_t size);
CUuuid rt_device_uuid(int identity);
