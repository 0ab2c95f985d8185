#include <errno.h>
#include <png.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <jpeglib.h> // which needs stdio.h first

#include "app.h"
#include "picture.h"

static picture picture_for(const char *path, unsigned width, unsigned height) {
  if (width > PICTURE_LONGEST_SIDE || height > PICTURE_LONGEST_SIDE)
    app_fail(APP_FAILED, "%s: it has %ux%u pixels, and a side may have %d", path, width, height,
             PICTURE_LONGEST_SIDE);
  return picture_new((int)width, (int)height);
}

static picture read_png(FILE *file, const char *path) {
  png_image image = {.version = PNG_IMAGE_VERSION};
  if (!png_image_begin_read_from_stdio(&image, file))
    app_fail(APP_FAILED, "%s: damaged PNG: %s", path, image.message);
  picture p = picture_for(path, image.width, image.height);
  size_t count = (size_t)p.width * p.height;
  unsigned char *bytes = app_allocate(count, 3);
  image.format = PNG_FORMAT_BGR;
  image.flags |= PNG_IMAGE_FLAG_16BIT_sRGB;
  if (!png_image_finish_read(&image, &(png_color){255, 255, 255}, bytes, 0, NULL))
    app_fail(APP_FAILED, "%s: damaged PNG: %s", path, image.message);
  for (size_t i = 0; i < count; i++) memcpy(&p.pixels[i], bytes + 3 * i, 3);
  free(bytes);
  return p;
}

static void jpeg_failed(j_common_ptr jpeg) {
  char text[JMSG_LENGTH_MAX];
  jpeg->err->format_message(jpeg, text);
  app_fail(APP_FAILED, "%s: cannot read this JPEG: %s", (char *)jpeg->client_data, text);
}

// Below level 0 the data is corrupt, and the library would make up the rest of the picture.
static void jpeg_remarked(j_common_ptr jpeg, int level) {
  if (level < 0) jpeg_failed(jpeg);
}

static picture read_jpeg(FILE *file, const char *path) {
  struct jpeg_error_mgr errors;
  struct jpeg_decompress_struct jpeg = {.err = jpeg_std_error(&errors),
                                        .client_data = (void *)path};
  errors.error_exit = jpeg_failed, errors.emit_message = jpeg_remarked;
  jpeg_create_decompress(&jpeg);
  jpeg_stdio_src(&jpeg, file);
  jpeg_read_header(&jpeg, TRUE);
  picture p = picture_for(path, jpeg.image_width, jpeg.image_height);
  if (jpeg.num_components == 4) app_fail(APP_FAILED, "%s: CMYK is not supported", path);
  jpeg.out_color_space = JCS_EXT_BGRX;
  jpeg_start_decompress(&jpeg);
  for (int y = 0; y < p.height; y++)
    jpeg_read_scanlines(&jpeg, &(JSAMPROW){(JSAMPROW)(p.pixels + y * p.width)}, 1);
  jpeg_destroy_decompress(&jpeg);
  return p;
}

picture picture_read(const char *path) {
  FILE *file = fopen(path, "rb");
  int first = file ? getc(file) : EOF;
  if (!file || ferror(file)) app_fail(APP_FAILED, "cannot read %s: %s", path, strerror(errno));
  if (first != 0x89 && first != 0xff) app_fail(APP_FAILED, "%s is neither a PNG nor a JPEG", path);
  ungetc(first, file);
  picture p = first == 0x89 ? read_png(file, path) : read_jpeg(file, path);
  fclose(file);
  return p;
}
