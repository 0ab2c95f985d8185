// The JSON document.
#include <math.h>

#include "model/guess.h"
#include "profile/report/parts.h"

enum { LEAST_L1_BUCKET = 6, MOST_L1_BUCKET = 14, LEAST_L2_BUCKET = 13, MOST_L2_BUCKET = 22 };

#define JSON_NAME(id, name, ...) #name,
#define WORDS(id, name, words) words,
const char *const profile_limit_names[] = {MODEL_EACH_LIMIT(JSON_NAME)};
const char *const profile_limit_words[] = {MODEL_EACH_LIMIT(WORDS)};
static const char *const kind_names[] = {MODEL_EACH_KIND(JSON_NAME)};
static const char *const scheme_names[] = {PROFILE_EACH_SCHEME(JSON_NAME)};
static const char *const outcome_names[MODEL_OUTCOMES] = {"hit",      "pending",  "cold",
                                                          "capacity", "conflict", "bypass"};
static const char *const room_names[MODEL_ROOMS] = {"threads", "blocks", "registers",
                                                    "shared_memory"};

json_t *profile_number(double x) {
  return json_real(isfinite(x) ? x : 0);
}

static json_t *count(double x) {
  return json_integer(x < 0x1p62 ? llround(x) : INT64_MAX);
}

static void set(json_t *object, const char *key, json_t *value) {
  json_object_set_new(object, key, value);
}

static json_t *share(double part, double whole) {
  return profile_number(profile_ratio(part, whole));
}

static json_t *named_counts(const char *const *names, const double *numbers, size_t length,
                            double factor, bool keeps_zeros) {
  json_t *object = json_object();
  for (size_t i = 0; i < length; i++)
    if (keeps_zeros || numbers[i] > 0) set(object, names[i], count(numbers[i] * factor));
  return object;
}

static void add_counts(json_t *object, const profile_counts *c, bool keeps_zeros) {
  set(object, "predicted_seconds", profile_number(c->seconds));
#define COUNT(name)                                                                                \
  if (keeps_zeros || c->name > 0) set(object, #name, count(c->name));
#include "profile/counts.def"
  if (keeps_zeros || c->global_load_sectors > 0)
    set(object, "l1_load_hit_rate", share(c->l1_load_hits, c->global_load_sectors));
  set(object, "mix", named_counts(kind_names, c->mix, MODEL_KINDS, 1, keeps_zeros));
}

// Rows for the distances that occur; `below` is the least size of cache that has them all.
static json_t *histogram(const double buckets[MODEL_BUCKETS]) {
  json_t *rows = json_array();
  for (unsigned k = 0; k < MODEL_FIRST_TOUCH; k++)
    if (buckets[k] >= 0.5)
      json_array_append_new(rows, json_pack("{sIso}", "below_lines", (json_int_t)1 << k, "sectors",
                                            count(buckets[k])));
  return rows;
}

// Of the reads, `certain` miss at any size.
static json_t *sweep(const double buckets[MODEL_BUCKETS], unsigned least, unsigned most,
                     double certain, double reads) {
  json_t *rows = json_array();
  for (unsigned k = least; k <= most; k++) {
    double misses = certain;
    for (unsigned farther = k + 1; farther < MODEL_FIRST_TOUCH; farther++)
      misses += buckets[farther];
    json_array_append_new(rows, json_pack("{sIso}", "bytes", (json_int_t)MODEL_LINE_BYTES << k,
                                          "hit_rate", share(fmax(reads - misses, 0), reads)));
  }
  return rows;
}

static void add_caches(json_t *object, const model_gpu *gpu, const profile_totals *t) {
  double loaded = t->counts.global_load_sectors;
  double certain = fmax(t->l1_distances[MODEL_FIRST_TOUCH],
                        t->l1_outcomes[MODEL_COLD] + t->l1_outcomes[MODEL_BYPASS]) +
                   (1 - gpu->l1_pending_hits) * t->l1_outcomes[MODEL_PENDING];
  set(object, "l2_load_hit_rate", share(t->l2_reads - t->l2_misses, t->l2_reads));
  set(object, "l1",
      json_pack("{sosososo}", "bytes", count(profile_ratio(t->l1_bytes, t->counts.seconds)),
                "sectors", named_counts(outcome_names, t->l1_outcomes, MODEL_OUTCOMES, 1, true),
                "reuse_distances", histogram(t->l1_distances), "sweep",
                sweep(t->l1_distances, LEAST_L1_BUCKET, MOST_L1_BUCKET, certain, loaded)));
  set(object, "l2",
      json_pack("{sos{sososo}so}", "bytes", count(gpu->l2_mib * 0x1p20), "sectors", "hit",
                count(t->l2_reads - t->l2_misses), "cold", count(t->l2_first_misses), "capacity",
                count(t->l2_misses - t->l2_first_misses), "sweep",
                sweep(t->l2_distances, LEAST_L2_BUCKET, MOST_L2_BUCKET, t->l2_first_misses,
                      t->l2_reads)));
  set(object, "memory_read_bytes", count(t->memory_reads * MODEL_SECTOR_BYTES));
  set(object, "memory_written_bytes", count(t->memory_writes * MODEL_SECTOR_BYTES));
}

static json_t *power(const model_gpu *gpu, const profile_totals *t) {
  double seconds = t->counts.seconds;
  model_advice advice = model_advise(gpu, &t->demand, seconds);
  double watts = seconds > 0 ? model_watts(gpu, &t->demand, seconds, MODEL_FULL_CLOCKS) : 0;
  return json_pack("{sososososo}", "watts", profile_number(watts), "core_mhz",
                   count(advice.core_mhz), "memory_mhz", count(advice.memory_mhz), "energy_saving",
                   profile_number(advice.saving), "slowdown", profile_number(advice.slowdown));
}

static void add_totals(json_t *object, const model_gpu *gpu, const profile_totals *t) {
  double seconds = t->counts.seconds;
  add_counts(object, &t->counts, true);
  set(object, "limit", json_string(profile_limit_names[model_limit_of(&t->demand)]));
  json_t *busy = json_object();
  for (model_limit limit = 0; limit < MODEL_BY_LATENCY; limit++)
    set(busy, profile_limit_names[limit], share(t->demand.seconds[limit], seconds));
  set(object, "busy", busy);
  set(object, "flops", count(t->flops));
  set(object, "double_flops", count(t->double_flops));
  set(object, "matrix_flops", count(t->matrix_flops));
  set(object, "blocks", count(t->blocks));
  set(object, "block_parallelism", share(t->counts.instructions, t->longest_block));
  set(object, "thread_parallelism", share(t->counts.thread_instructions, t->longest_warp));
  set(object, "occupancy", share(t->room_for_warps, seconds));
  set(object, "filled_occupancy", share(t->resident_warps, seconds));
  add_caches(object, gpu, t);
  set(object, "issued",
      named_counts(scheme_names, t->issued, PROFILE_SCHEMES,
                   profile_ratio(t->counts.instructions, t->compared), true));
  set(object, "power", power(gpu, t));
}

static json_t *numbers(const double *all, size_t length) {
  json_t *array = json_array();
  for (size_t i = 0; i < length; i++) json_array_append_new(array, profile_number(all[i]));
  return array;
}

static json_t *triple(const uint32_t size[3]) {
  return json_pack("[III]", (json_int_t)size[0], (json_int_t)size[1], (json_int_t)size[2]);
}

static json_t *first_launch(const profile_report_options *options, const profile_entry *entry) {
  const model_launch *launch = &entry->metrics.launch;
  const model_gpu *gpu = &options->gpu;
  model_occupancy shape = model_occupy(gpu, launch);
  model_features features = model_features_of(&entry->metrics, &options->cpu, gpu);
  model_times guess = model_guess(&entry->metrics, &options->cpu, gpu);
  json_t *object = json_pack(
      "{sososisisisss{sosososo}}", "grid", triple(launch->grid), "block", triple(launch->block),
      "registers", (int)model_registers(launch), "shared_bytes", (int)launch->shared_bytes,
      "resident_blocks", (int)shape.resident, "occupancy_limit", room_names[shape.limit], "guess",
      "gpu_seconds", profile_number(guess.gpu_seconds), "cpu_seconds",
      profile_number(guess.cpu_seconds), "gpu_features", numbers(features.gpu, MODEL_FEATURES),
      "cpu_features", numbers(features.cpu, MODEL_FEATURES));
  add_totals(object, gpu, &entry->first);
  return object;
}

static json_t *kernel(const profile_report_options *options, const profile_entry *entry) {
  json_t *object =
      json_pack("{sssososI}", "name", entry->name, "launches", count(entry->total.launches),
                "faulted_launches", count(entry->total.faults), "unfinished_launches",
                (json_int_t)entry->unfinished);
  add_totals(object, &options->gpu, &entry->total);
  set(object, "advice", profile_advise(&options->gpu, entry));
  set(object, "first_launch", first_launch(options, entry));
  json_t *lines = json_array();
  VEC_EACH (row, &entry->rows) {
    json_t *line = json_pack("{sssi}", "file", row->file, "line", row->line);
    if (row->is_ptx) set(line, "is_ptx", json_true());
    add_counts(line, &row->counts, false);
    json_array_append_new(lines, line);
  }
  set(object, "lines", lines);
  return object;
}

static json_t *describe_gpu(const profile_report_options *options) {
  const model_gpu *gpu = &options->gpu;
  double cycles = gpu->processors * gpu->core_mhz * 1e6;
  return json_pack("{sososbsosososososo}", "name", report_string(options->gpu_name), "title",
                   report_string(gpu->title), "measured", gpu->measured > 0, "core_mhz",
                   count(gpu->core_mhz), "memory_mhz", count(gpu->memory_mhz), "bytes_per_second",
                   count(gpu->memory_gb_s * 1e9), "flops_per_second",
                   count(2 * gpu->float_lanes * cycles), "double_flops_per_second",
                   count(2 * gpu->double_lanes * cycles), "matrix_flops_per_second",
                   count(gpu->matrix_flops * cycles));
}

json_t *profile_document(const profile_report_options *options, const profile_entries *entries) {
  json_t *kernels = json_array();
  double seconds = 0;
  VEC_EACH (entry, entries) {
    json_array_append_new(kernels, kernel(options, entry));
    seconds += entry->total.counts.seconds;
  }
  return json_pack("{sosososo}", "program", report_string(options->program), "gpu",
                   describe_gpu(options), "predicted_seconds", profile_number(seconds), "kernels",
                   kernels);
}
