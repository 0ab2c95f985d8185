// Compiled units on disk. A missing, damaged or unwritable cache only costs time.
#pragma once

#include "plan/run/site.h"

// `how` names the compiler and its options.
bool plan_cache_read(const plan_site *site, const char *how, const char *code, plan_image *image);
void plan_cache_write(const plan_site *site, const char *how, const char *code, plan_image image);
