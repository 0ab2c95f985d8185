// Watching ptxas, which clients such as PyCUDA start to make a cubin that has no PTX in it.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "cuda/code/image.h"
#include "cuda/code/watch.h"

static bool has_suffix(const char *word, const char *suffix) {
  size_t length = strlen(word);
  return length >= strlen(suffix) && strcmp(word + length - strlen(suffix), suffix) == 0;
}

static bool add_file(ptx_bundle *bundle, const char *path) {
  size_t size;
  diag ignored;
  char *text = file_read(path, CUDA_MOST_IMAGE_BYTES, &size, &ignored);
  bool added = text && ptx_bundle_add(bundle, "PTX", arena_string(&bundle->arena, text, size),
                                      size + 1, &ignored) == PTX_IMAGE_OK;
  free(text);
  return added;
}

// The cubin that the arguments name, or NULL.
static const char *output_of(char **arguments) {
  for (char **word = arguments; *word; word++) {
    size_t length = strcspn(*word, "=");
    if ((length == 2 && strncmp(*word, "-o", length) == 0) ||
        (length == 13 && strncmp(*word, "--output-file", length) == 0))
      return (*word)[length] ? *word + length + 1 : word[1];
  }
  return NULL;
}

static void after_assembling(int status, void *argument) {
  char **arguments = argument;
  const char *output = output_of(arguments);
  // nvcc's temporary files go into fat binaries, which carry their own PTX.
  if (status != 0 || !output || strstr(output, "/tmpxft_")) return;
  ptx_bundle bundle = {0};
  bool complete = true;
  for (char **word = arguments + 1; *word; word++)
    if (has_suffix(*word, ".ptx")) complete = complete && add_file(&bundle, *word);
  size_t size;
  diag ignored;
  char *cubin = complete && bundle.units.count
                    ? file_read(output, CUDA_MOST_IMAGE_BYTES, &size, &ignored)
                    : NULL;
  if (cubin) cuda_cubin_remember(cubin, &bundle);
  free(cubin);
  arena_free(&bundle.arena);
}

void cuda_watch_assembler(char **arguments) {
  on_exit(after_assembling, (void *)arguments);
}
