#pragma once

#include "device/device.h"

extern const device_monitor random_monitor;
