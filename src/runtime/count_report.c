#include "runtime/count_report.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/fatal.h"
#include "runtime/attributes.h"

// The counters of one function.
typedef struct group {
  const ptx_counter *list;
  const uint64_t *counts;
  uint32_t first, end;
} group;

static ptx_load load_of(const group *g, uint32_t counter) {
  return ptx_count_load(g->counts, counter, RT_LIMIT(MULTIPROCESSOR_COUNT));
}

static uint64_t total_of(const group *g, ptx_point point, const char *name) {
  uint64_t total = 0;
  for (uint32_t i = g->first; i < g->end; i++)
    if (g->list[i].point == point && strcmp(g->list[i].name, name) == 0)
      total += load_of(g, i).total;
  return total;
}

static void print_share(FILE *out, const char *what, uint64_t part, uint64_t whole) {
  if (whole) fprintf(out, " (%.1f%% %s)", 100.0 * (double)part / (double)whole, what);
}

static void print_total(FILE *out, const group *g, uint32_t index) {
  enum { SECTOR_BYTES = 32 };
  const ptx_counter *counter = &g->list[index];
  uint64_t total = total_of(g, counter->point, counter->name);
  fprintf(out, "%s %" PRIu64, counter->name, total);
  if (strcmp(counter->name, "divergent") == 0)
    print_share(out, "of branches", total, total_of(g, PTX_AT_BRANCH, "branches"));
  if (strcmp(counter->name, "bytes") == 0)
    print_share(out, "efficient", total, SECTOR_BYTES * total_of(g, PTX_AT_ACCESS, "sectors"));
  if (counter->point == PTX_AT_EXIT && total)
    fprintf(out, " (imbalance %.2f, utilisation %.1f%%)", load_of(g, index).imbalance,
            100 * load_of(g, index).utilisation);
}

static void summarise(const group *g, const char *function) {
  char *line = NULL;
  size_t length = 0;
  FILE *out = fatal_memory_stream(&line, &length);
  fprintf(out, "%.600s", function);
  const char *separator = ": ";
  for (ptx_point point = 0; point < PTX_POINT_COUNT; point++) {
    for (uint32_t i = g->first; i < g->end; i++) {
      if (g->list[i].point != point || g->list[i].site) continue;
      fputs(separator, out);
      print_total(out, g, i);
      separator = ", ";
    }
  }
  fclose(out);
  rt_get_options()->report(line);
  free(line);
}

void rt_print_count_heading(FILE *table) {
  fputs("function\tfile\tline\tpoint\tsite\tcounter\tcount\n", table);
}

static void print_row(FILE *table, const char *function, const ptx_counter *counter, uint32_t site,
                      uint64_t count) {
  fprintf(table, "%s\t", function);
  for (const char *c = counter->file; *c; c++) fputc(strchr("\t\r\n", *c) ? ' ' : *c, table);
  fprintf(table, "\t%u\t%s\t%u\t%s\t%" PRIu64 "\n", counter->line, ptx_point_names[counter->point],
          site, counter->name, count);
}

static void print_rows(FILE *table, const group *g, const char *function) {
  for (uint32_t i = g->first; i < g->end; i++) {
    const ptx_counter *counter = &g->list[i];
    if (counter->point != PTX_AT_EXIT)
      print_row(table, function, counter, counter->site, load_of(g, i).total);
    for (uint32_t p = 0; counter->point == PTX_AT_EXIT && p < PTX_COUNT_COPIES; p++) {
      uint64_t count = g->counts[ptx_count_index(i, p)];
      if (count || p < RT_LIMIT(MULTIPROCESSOR_COUNT))
        print_row(table, function, counter, p, count);
    }
  }
}

void rt_report_counts(const ptx_counters *counters, const uint64_t *counts, FILE *table) {
  const ptx_counter *list = counters->list.items;
  for (group g = {list, counts, 0, 0}; g.end < counters->list.count; g.first = g.end) {
    bool has_any = false;
    for (; g.end < counters->list.count && list[g.end].function == list[g.first].function; g.end++)
      has_any = has_any || load_of(&g, g.end).total;
    if (!has_any) continue;
    char *function = rt_readable_name(list[g.first].function);
    summarise(&g, function);
    if (table) print_rows(table, &g, function);
    free(function);
  }
}
