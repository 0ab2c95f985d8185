// Virtual memory, memory shared between processes, and the program's own memory.
#pragma once

#include "device/device.h"

extern const device_mapping_ops host_mapping_ops;
