// From the checker's lines (check/finding.h) to a report for people and tools. This is a plug-in of
// the `margay` command, so that no other command loads its libraries.
#pragma once

#include <stdio.h>

#include "base/diag.h"

typedef struct report report;

typedef struct report_options {
  FILE *out;                // for the text
  const char *suppressions; // paths; each may be NULL
  const char *json, *sarif;
} report_options;

typedef struct report_functions {
  report *(*open)(const report_options *options, diag *error);
  // Prints a finding, unless it repeats one or is suppressed.
  void (*add)(report *r, char *line);
  // Prints the summary, writes the files and frees the report. Returns the number of findings, or
  // -1.
  int (*close)(report *r, diag *error);
} report_functions;

#define REPORT_PLUGIN_FILE "libmargay-report.so"
#define REPORT_PLUGIN_ENTRY "margay_report"
