// Pictures in memory and in files.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { PICTURE_LONGEST_SIDE = 8192 };

// A pixel is 0xRRGGBB, and its top byte is ignored. The holder frees the pixels.
typedef struct picture {
  int width, height;
  uint32_t *pixels;
} picture;

picture picture_new(int width, int height);

// Reads a PNG or a JPEG, or ends the program. What is transparent becomes white.
picture picture_read(const char *path);

// Writes a PNG, or says why not on standard error.
bool picture_write(const picture *p, const char *path);

// Writes STEM-N.png with the first free number, and prints that name.
void picture_snapshot(const picture *p, const char *stem);
