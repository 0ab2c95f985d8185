// What the models know about a GPU. Descriptions are the texts in gpus/, or a user's own.
#pragma once

#include <stdint.h>

#include "model/figures.h"

enum {
  MODEL_SECTOR_BYTES = 32,
  MODEL_LINE_BYTES = 128,
  MODEL_SECTORS = MODEL_LINE_BYTES / MODEL_SECTOR_BYTES,
  MODEL_SCHEDULERS = 4, // of a processor; each issues one instruction in a cycle
};

typedef struct model_gpu {
  char title[MODEL_TITLE_BYTES];
#define FIGURE(name, ...) double name;
#include "model/gpu.def"
} model_gpu;

// The names of the built-in descriptions, from 0 until NULL; and the text of one, or NULL.
const char *model_gpu_name(unsigned index);
const char *model_gpu_text(const char *name);
// What the text leaves out is the H100's. `file` is for messages.
bool model_gpu_read(const char *text, const char *file, model_gpu *gpu, diag *error);
// The built-in description whose name is in a driver's name for a card, or else the H100's.
const model_gpu *model_gpu_like(const char *card);

// The shape of a launch.
typedef struct model_launch {
  uint32_t grid[3], block[3];
  uint32_t shared_bytes; // static and dynamic
  uint32_t registers;    // of a thread; 0 if unknown
  const void *params;    // laid out as the ir_kernel says; NULL if unknown
} model_launch;

typedef enum model_room {
  MODEL_ROOM_THREADS,
  MODEL_ROOM_BLOCKS,
  MODEL_ROOM_REGISTERS,
  MODEL_ROOM_SHARED,
  MODEL_ROOMS
} model_room;

// How a launch lies on a GPU.
typedef struct model_occupancy {
  uint64_t blocks;
  uint32_t warps;    // of a block
  uint32_t resident; // blocks that fit on a processor; at least 1
  model_room limit;  // what there is no more room for
  uint32_t busy;     // processors that get a block
  uint64_t rounds;   // the most blocks that one processor gets
  uint32_t l1_lines; // that shared memory leaves
} model_occupancy;

uint32_t model_registers(const model_launch *launch);
model_occupancy model_occupy(const model_gpu *gpu, const model_launch *launch);
