// Pools and virtual memory pass to other processes as file descriptors. A label at the end of the
// file tells the receiver what it has been given.
#pragma once

#include "runtime/runtime.h"

typedef enum rt_label_kind { RT_LABEL_POOL = 1, RT_LABEL_PHYSICAL } rt_label_kind;

typedef struct rt_label {
  rt_label_kind kind;
  uint64_t size;   // of what is before the label
  uint64_t id;     // of a pool, in the process that made it
  int32_t process; // that one
  CUmemLocation location;
  uint8_t compression;
} rt_label;

// Labels a file, and makes a new descriptor of it.
CUresult rt_label_export(int file, rt_label label, int *exported);
// The location is in terms of this process's devices.
CUresult rt_label_read(int file, rt_label_kind kind, rt_label *label);
