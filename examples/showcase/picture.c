#include "picture.h"

#include <errno.h>
#include <png.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "app.h"
#include "output.h"

picture picture_new(int width, int height) {
  return (picture){width, height, app_allocate((size_t)width * height, sizeof(uint32_t))};
}

bool picture_write(const picture *p, const char *path) {
  size_t count = (size_t)p->width * p->height;
  unsigned char *bytes = app_allocate(count, 3);
  for (size_t i = 0; i < count; i++) memcpy(bytes + 3 * i, &p->pixels[i], 3);
  png_image image = {.version = PNG_IMAGE_VERSION,
                     .width = p->width,
                     .height = p->height,
                     .format = PNG_FORMAT_BGR};
  output out;
  bool is_written = output_open(&out, path);
  if (is_written) {
    is_written = png_image_write_to_stdio(&image, out.file, 0, bytes, 0, NULL);
    is_written &= output_close(&out);
  }
  if (!is_written)
    fprintf(stderr, "%s: cannot write %s: %s\n", program_invocation_short_name, path,
            strerror(errno));
  free(bytes);
  return is_written;
}

void picture_snapshot(const picture *p, const char *stem) {
  char name[100];
  int number = 0;
  do snprintf(name, sizeof name, "%s-%d.png", stem, ++number);
  while (access(name, F_OK) == 0);
  if (picture_write(p, name)) printf("saved %s\n", name);
  fflush(stdout);
}
