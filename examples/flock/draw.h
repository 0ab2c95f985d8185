// Draws a flock with CUDA, so that only pixels leave the device.
#pragma once

#include "../showcase/picture.h"
#include "flock.h"

#ifdef __cplusplus
extern "C" {
#endif

// It looks at the middle of the cube. Angles are in radians, and the distance in sides of the cube.
typedef struct camera {
  float yaw, pitch, distance;
} camera;
#define DRAW_FIRST_CAMERA {0.6f, 0.35f, 2.1f}

// It starts as zeros. The picture's pixels are pinned memory, which draw_free frees.
typedef struct canvas {
  picture picture;
  uint32_t *on_device;
} canvas;

void draw_flock(canvas *c, int width, int height, const flock *f, camera eye);
void draw_free(canvas *c);

#ifdef __cplusplus
}
#endif
