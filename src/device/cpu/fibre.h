// Switching stacks: the one part of the engine that is written for an instruction set.
#pragma once

#include <stdint.h>

// Saves the caller's stack pointer in `*from` and continues where `to` was saved.
void cpu_fibre_switch(void **from, void *to);
// A stack pointer below `top` that, when switched to, calls `start(argument)`. That never returns.
void *cpu_fibre_prepare(uint8_t *top, void (*start)(void *argument), void *argument);
