// From the profiler's records to a report for people and tools. It is in the plug-in of
// check/report/report.h.
#pragma once

#include <stdio.h>

#include "model/gpu.h"
#include "model/machine.h"

typedef struct profile_report_options {
  FILE *out;               // for the text
  const char *folder;      // of the records
  const char *json, *html; // paths; each may be NULL
  const char *program;
  const char *gpu_name;
  model_gpu gpu;
  model_machine cpu;
} profile_report_options;

typedef bool profile_report_function(const profile_report_options *options, diag *error);

#define PROFILE_REPORT_ENTRY "margay_profile_report"
