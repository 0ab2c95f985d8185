#include "model/machine.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "base/file.h"

#define FILE_NAME "%s/ceilings"

static const model_figure figures[] = {
    {"thread_flops", offsetof(model_machine, thread_flops), 1e6, 1e14},
    {"thread_bytes", offsetof(model_machine, thread_bytes), 1e6, 1e14},
    {"bytes", offsetof(model_machine, bytes), 1e6, 1e14},
};

model_machine model_machine_load(const char *folder, unsigned threads) {
  threads = MAX_OF(threads, 1);
  model_machine typical = {threads, 8e10, 2e10, 2e10 * sqrt(threads), false}, saved = typical;
  char path[PATH_MAX], title[MODEL_TITLE_BYTES];
  size_t size = 0;
  diag ignored;
  snprintf(path, sizeof path, FILE_NAME, folder ? folder : "");
  char *text = folder ? file_read(path, MODEL_MOST_TEXT_BYTES, &size, &ignored) : NULL;
  saved.is_calibrated =
      text && model_read_figures(text, path, figures, COUNT_OF(figures), &saved, title, &ignored);
  free(text);
  return saved.is_calibrated ? saved : typical;
}

bool model_machine_save(const model_machine *machine, const char *folder, diag *error) {
  char path[PATH_MAX], text[256];
  snprintf(path, sizeof path, FILE_NAME, folder);
  snprintf(text, sizeof text,
           "# From margay devices --calibrate.\nthread_flops = %.0f\nthread_bytes = %.0f\n"
           "bytes = %.0f\n",
           machine->thread_flops, machine->thread_bytes, machine->bytes);
  return file_make_folder(folder, error) && file_write(path, text, strlen(text), error);
}
