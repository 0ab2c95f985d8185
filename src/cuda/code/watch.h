// Watching NVRTC, nvJitLink and ptxas, to learn which PTX each cubin that they make came from.
#pragma once

#include "cuda/entry/entry.h"

// Calls the library's own function, and takes note. Called without the runtime's lock.
uint64_t cuda_watch(const cuda_entry *entry, const cuda_frame *frame);
// The same for cuRAND, whose generators are moved to the host.
int cuda_watch_curand(const cuda_entry *entry, const cuda_frame *frame);
// Another function of the library that `entry` is in.
void *cuda_watch_neighbour(const cuda_entry *entry, const char *name);
// Called as ptxas starts, with its arguments; takes note when it ends.
void cuda_watch_assembler(char **arguments);
