// The summary for a terminal: what to fix, and then a few lines for each of the slowest kernels.
#include <limits.h>
#include <math.h>
#include <string.h>

#include "profile/report/parts.h"

enum { MOST_KERNELS = 8, MOST_ADVICE = 3, LONGEST_NAME = 96, MOST_NESTING = 4 };

#define LEAST_SHARE 0.01   // of the whole time, for a kernel to be shown among many
#define LEAST_SAVING 0.03  // of energy, to be worth a line
#define LEAST_OCCUPANCY 10 // per cent; an emptier GPU needs more work, not other clocks

static void print_time(FILE *out, double seconds) {
  if (seconds >= 0.9995)
    fprintf(out, seconds < 999.5 ? "%.3g s" : "%.0f s", seconds);
  else if (seconds >= 0.9995e-3)
    fprintf(out, "%.3g ms", seconds * 1e3);
  else
    fprintf(out, "%.3g µs", seconds * 1e6);
}

// Lines of PTX come last.
static bool lacks_lines(const json_t *kernel) {
  return json_object_get(json_array_get(json_object_get(kernel, "lines"), 0), "is_ptx");
}

// A long name loses what is inside its brackets, from the innermost out.
static void print_name(FILE *out, const char *name) {
  char brief[4 * LONGEST_NAME];
  if (strncmp(name, "void ", strlen("void ")) == 0) name += strlen("void ");
  for (int kept = MOST_NESTING; kept >= 0; kept--) {
    size_t length = 0;
    int depth = 0;
    for (const char *c = name; *c && length + sizeof "<..." < sizeof brief; c++) {
      depth -= depth && strchr(">)", *c);
      if (depth <= kept) brief[length++] = *c;
      if (strchr("<(", *c) && depth++ == kept)
        length = (size_t)(stpcpy(brief + length, "...") - brief);
    }
    brief[length] = '\0';
    if (length <= LONGEST_NAME) break;
  }
  report_print_plainly(out, brief, sizeof brief);
}

// Unrolled code says the same on many lines of PTX, and of those only the first is shown.
static void print_advice(FILE *out, const json_t *kernel) {
  const json_t *all = json_object_get(kernel, "advice");
  const char *last = "";
  for (size_t i = 0, shown = 0; i < json_array_size(all) && shown < MOST_ADVICE; i++) {
    const json_t *advice = json_array_get(all, i);
    const char *file = report_text(advice, "file"), *message = report_text(advice, "message");
    if (lacks_lines(kernel) && strcmp(message, last) == 0) continue;
    last = message;
    shown++;
    fputs("  ", out);
    if (*file) {
      report_print_plainly(out, report_short_path(file), PATH_MAX);
      fprintf(out, ":%d: ", report_number(advice, "line"));
    }
    fprintf(out, "%s\n", message);
    if (*file && !lacks_lines(kernel))
      report_print_source(out, file, report_number(advice, "line"));
  }
}

static void print_limit(FILE *out, const json_t *kernel) {
  const char *name = report_text(kernel, "limit");
  const json_t *busy = json_object_get(json_object_get(kernel, "busy"), name);
  for (model_limit limit = 0; limit < MODEL_LIMITS; limit++)
    if (strcmp(name, profile_limit_names[limit]) == 0)
      fprintf(out, "  limited by %s", profile_limit_words[limit]);
  if (busy) fprintf(out, " (%.0f%% busy)", 100 * json_number_value(busy));
}

static void print_figures(FILE *out, const json_t *kernel) {
  double occupancy = 100 * profile_value(kernel, "filled_occupancy");
  print_limit(out, kernel);
  fprintf(out, "; %.1f of 32 lanes; occupancy %s%.0f%%",
          profile_ratio(profile_value(kernel, "thread_instructions"),
                        profile_value(kernel, "instructions")),
          occupancy < 1 ? "under " : "", fmax(occupancy, 1));
  if (profile_value(kernel, "global_load_sectors") > 0)
    fprintf(out, "; hits: L1 %.0f%%, L2 %.0f%%", 100 * profile_value(kernel, "l1_load_hit_rate"),
            100 * profile_value(kernel, "l2_load_hit_rate"));
  fputc('\n', out);
  const json_t *power = json_object_get(kernel, "power");
  if (profile_value(power, "energy_saving") >= LEAST_SAVING && occupancy >= LEAST_OCCUPANCY)
    fprintf(out,
            "  about %.0f W; clocks of %.0f MHz (core) and %.0f MHz (memory) would save a modelled "
            "%.0f%% of the energy\n",
            profile_value(power, "watts"), profile_value(power, "core_mhz"),
            profile_value(power, "memory_mhz"), 100 * profile_value(power, "energy_saving"));
}

static const char *plural(double count, const char *ending) {
  return count == 1 ? "" : ending;
}

static void print_kernel(FILE *out, const json_t *kernel, double whole) {
  double seconds = profile_value(kernel, "predicted_seconds"),
         launches = profile_value(kernel, "launches");
  if (launches == 0) return;
  fputc('\n', out);
  print_name(out, report_text(kernel, "name"));
  fputs(": ", out);
  print_time(out, seconds);
  fprintf(out, " (%.0f%%) in %.0f launch%s\n", 100 * profile_ratio(seconds, whole), launches,
          plural(launches, "es"));
  print_advice(out, kernel);
  if (seconds > 0) print_figures(out, kernel);
}

static void print_notes(FILE *out, const json_t *kernels) {
  double faulted = 0, unfinished = 0;
  bool shows_ptx = false;
  for (size_t i = 0; i < json_array_size(kernels); i++) {
    const json_t *kernel = json_array_get(kernels, i);
    faulted += profile_value(kernel, "faulted_launches");
    unfinished += profile_value(kernel, "unfinished_launches");
    shows_ptx |= lacks_lines(kernel);
  }
  if (faulted > 0)
    fprintf(out, "margay: %.0f launch%s faulted, and only what ran is counted; try margay check\n",
            faulted, plural(faulted, "es"));
  if (unfinished > 0)
    fprintf(out, "margay: the program ended during %.0f launch%s, which %s left out\n", unfinished,
            plural(unfinished, "es"), unfinished == 1 ? "is" : "are");
  if (shows_ptx)
    fputs("margay: a kernel has no line information, so its PTX lines are shown; build with "
          "-lineinfo\n",
          out);
}

void profile_print(FILE *out, const json_t *document) {
  const json_t *kernels = json_object_get(document, "kernels"),
               *gpu = json_object_get(document, "gpu");
  size_t count = json_array_size(kernels), shown = 0;
  double whole = profile_value(document, "predicted_seconds"), rest = whole;
  if (!count) {
    fputs("margay: the program launched no kernel, so there is nothing to profile\n", out);
    return;
  }
  fprintf(out, "margay: %zu kernel%s would take ", count, plural((double)count, "s"));
  print_time(out, whole);
  fputs(" on the ", out);
  report_print_plainly(out, report_text(gpu, "title"), LONGEST_NAME);
  fputs(json_is_true(json_object_get(gpu, "measured"))
            ? "\n"
            : " (a description that has not been measured)\n",
        out);
  for (; shown < MIN_OF(count, (size_t)MOST_KERNELS); shown++) {
    const json_t *kernel = json_array_get(kernels, shown);
    if (count > MOST_KERNELS && shown &&
        profile_value(kernel, "predicted_seconds") < LEAST_SHARE * whole)
      break;
    print_kernel(out, kernel, whole);
    rest -= profile_value(kernel, "predicted_seconds");
  }
  if (shown < count) {
    fprintf(out, "\n%zu more, for ", count - shown);
    print_time(out, fmax(rest, 0));
    fputs(": see --html or --json\n", out);
  }
  print_notes(out, kernels);
}
