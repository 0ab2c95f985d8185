#include "cli/models.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/fatal.h"
#include "base/file.h"
#include "device/host/machine.h"
#include "runtime/settings.h"

static bool refuse_gpu(const char *name, diag *error) {
  char names[256] = "";
  for (unsigned i = 0; model_gpu_name(i); i++)
    snprintf(names + strlen(names), sizeof names - strlen(names), "%s, ", model_gpu_name(i));
  return diag_fail(error, "--gpu: '%.400s' is none of %sand no file has that name", name, names);
}

char *cli_read_gpu(const char *name, model_gpu *gpu, diag *error) {
  const char *known = model_gpu_text(name);
  size_t size = 0;
  if (!known && access(name, F_OK) != 0) return refuse_gpu(name, error), NULL;
  char *text = known ? strdup(known) : file_read(name, MODEL_MOST_TEXT_BYTES, &size, error);
  if (known && !text) fatal_no_memory();
  if (text && !known && strlen(text) != size)
    diag_fail(error, "--gpu: %.900s is not text", name);
  else if (text && model_gpu_read(text, name, gpu, error))
    return text;
  free(text);
  return NULL;
}

model_machine cli_this_machine(void) {
  static rt_settings settings;
  diag ignored; // a wrong setting only makes this a worse guess
  rt_settings_read(&settings, &ignored);
  return model_machine_load(settings.cache_folder[0] ? settings.cache_folder : NULL,
                            settings.threads ? settings.threads : host_processor_count());
}
