// Names and lines: demangling, the host's debug information, and which frame is the user's own.
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "base/fatal.h"
#include "check/report/parts.h"

// Of the C++ ABI.
char *__cxa_demangle(const char *name, char *buffer, size_t *length, int *status);

typedef struct report_module {
  Dwfl *session;
  Dwfl_Module *module; // NULL if the file cannot be read
  struct report_module *next;
} report_module;

json_t *report_string(const char *text) {
  json_t *string = json_string(text);
  if (string) return string;
  char *plain = strdup(text);
  if (!plain) fatal_no_memory();
  for (char *c = plain; *c; c++) *c = *c & 0x80 ? '?' : *c;
  string = json_string(plain);
  free(plain);
  return string;
}

// The caller frees it.
static char *demangled(const char *name) {
  int status = 0;
  // With separate compilation nvcc puts the file's name before that of a static symbol.
  if (strncmp(name, "__nv_static_", strlen("__nv_static_")) == 0 && strstr(name, "__Z"))
    name = strstr(name, "__Z") + 1;
  char *plain = strncmp(name, "_Z", 2) == 0 ? __cxa_demangle(name, NULL, NULL, &status) : NULL;
  if (!plain && !(plain = strdup(name))) fatal_no_memory();
  return plain;
}

json_t *report_demangle(const char *name) {
  char *plain = demangled(name);
  json_t *string = report_string(plain);
  free(plain);
  return string;
}

static void set_name(json_t *object, const char *key, const char *name) {
  if (name) json_object_set_new(object, key, report_demangle(name));
}

// A variable of a function is shown without the function.
static json_t *with_plain_names(const char *text) {
  const char *start = strchr(text, '`'), *end = start ? strchr(start + 1, '`') : NULL;
  if (!end) return report_string(text);
  char *name = strndup(start + 1, (size_t)(end - start - 1)),
       *plain = name ? demangled(name) : NULL, *whole = NULL;
  const char *own = plain;
  for (const char *at = plain; at && (at = strstr(at, ")::")); at++) own = at + strlen(")::");
  if (!plain || asprintf(&whole, "%.*s`%s%s", (int)(start - text), text, own, end) < 0)
    fatal_no_memory();
  json_t *string = report_string(whole);
  free(whole);
  free(plain);
  free(name);
  return string;
}

// Only what is on this machine is read: the standard search would also ask debuginfod servers.
static int find_no_debug_file(Dwfl_Module *module, void **user, const char *name, Dwarf_Addr base,
                              const char *file, const char *link, GElf_Word checksum,
                              char **found) {
  (void)module, (void)user, (void)name, (void)base, (void)file, (void)link, (void)checksum,
      (void)found;
  return -1;
}

static Dwfl_Module *open_module(report_symbols *s, const char *path) {
  static const Dwfl_Callbacks callbacks = {.find_debuginfo = find_no_debug_file,
                                           .section_address = dwfl_offline_section_address};
  report_module *m = (report_module *)map_get(&s->modules, path, strlen(path));
  if (m) return m->module;
  m = ARENA_NEW(&s->arena, report_module);
  m->next = s->first;
  s->first = m;
  *map_insert(&s->arena, &s->modules, arena_string(&s->arena, path, strlen(path)), strlen(path)) =
      (uintptr_t)m;
  if (!(m->session = dwfl_begin(&callbacks))) return NULL;
  m->module = dwfl_report_elf(m->session, path, path, -1, 0, true);
  dwfl_report_end(m->session, NULL, NULL);
  return m->module;
}

void report_symbols_free(report_symbols *s) {
  for (report_module *m = s->first; m; m = m->next) dwfl_end(m->session);
  arena_free(&s->arena);
}

static const char *string_of(Dwarf_Die *die, unsigned name) {
  Dwarf_Attribute attribute;
  return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word number = 0;
  dwarf_formudata(dwarf_attr(die, name, &attribute), &number);
  return number;
}

static void add_frame(json_t *frames, Dwarf_Die *unit, const char *file, Dwarf_Word line,
                      const char *function) {
  const char *folder = unit && file[0] != '/' ? string_of(unit, DW_AT_comp_dir) : NULL;
  char *path = NULL;
  if (asprintf(&path, "%s%s%s", folder ? folder : "", folder ? "/" : "", file) < 0)
    fatal_no_memory();
  json_t *frame = json_pack("{sosI}", "file", report_string(path), "line", (json_int_t)line);
  set_name(frame, "function", function);
  json_array_append_new(frames, frame);
  free(path);
}

// Adds the frames at an address: the inlined calls, and then the function that they are in.
static void add_frames(report_symbols *s, json_t *frames, const char *path, Dwarf_Addr address) {
  Dwfl_Module *module = open_module(s, path);
  Dwarf_Addr bias = 0;
  Dwarf_Die *unit = module ? dwfl_module_addrdie(module, address, &bias) : NULL, *scopes = NULL,
            *chain = NULL;
  Dwarf_Line *row = unit ? dwarf_getsrc_die(unit, address - bias) : NULL;
  const char *file = row ? dwarf_linesrc(row, NULL, NULL) : NULL;
  int line = 0, count = 0;
  if (row) dwarf_lineno(row, &line);
  Dwarf_Files *files = NULL;
  if (file && dwarf_getsrcfiles(unit, &files, NULL) == 0 &&
      dwarf_getscopes(unit, address - bias, &scopes) > 0)
    count = dwarf_getscopes_die(scopes, &chain);
  for (int i = 0; i < count && file; i++) {
    if (dwarf_tag(&chain[i]) != DW_TAG_inlined_subroutine) continue;
    add_frame(frames, unit, file, (Dwarf_Word)line, string_of(&chain[i], DW_AT_name));
    file = dwarf_filesrc(files, number_of(&chain[i], DW_AT_call_file), NULL, NULL);
    line = (int)number_of(&chain[i], DW_AT_call_line);
  }
  add_frame(frames, file ? unit : NULL, file ? file : path, file ? (Dwarf_Word)line : 0,
            module ? dwfl_module_addrname(module, address) : NULL);
  free(chain);
  free(scopes);
}

static json_t *host_frames(report_symbols *s, const json_t *stack) {
  json_t *frames = json_array();
  for (size_t i = 0; i < json_array_size(stack); i++) {
    const json_t *call = json_array_get(stack, i);
    if (strstr(report_text(call, "module"), "/lib/margay/")) continue;
    add_frames(s, frames, report_text(call, "module"),
               (Dwarf_Addr)json_integer_value(json_object_get(call, "offset")));
    if (strcmp(report_text(json_array_get(frames, json_array_size(frames) - 1), "function"),
               "main") == 0)
      break;
  }
  return frames;
}

// The headers of the toolkit and of the system, wherever they are installed.
static bool is_library_file(const char *path) {
  static const char *const marks[] = {
      "/usr/include/",  "/usr/lib/",     "-linux/include/",        "/include/c++/",
      "/include/cccl/", "/include/crt/", "/cu13/include/",         "/cu13/bin/../",
      "/cuda/include/", "/cuda/bin/../", "/cuda_runtime/include/", "/lib/x86_64-linux-gnu/",
      "/lib64/",        "/cub/cub/",     "/thrust/thrust/",        "/libcudacxx/include/",
      "/tmpxft_"};
  for (size_t i = 0; i < COUNT_OF(marks); i++)
    if (strstr(path, marks[i])) return true;
  return false;
}

// Without lines, only its name shows that a function is from a header.
static bool is_library_frame(const json_t *frame) {
  const char *function = report_text(frame, "function");
  if (is_library_file(report_text(frame, "file"))) return true;
  return !report_number(frame, "line") &&
         (strstr(function, "cudaError cuda") == function || strstr(function, "thrust::THRUST_"));
}

// The innermost of the user's frames that has a line; or the outermost with a line; or the first.
static size_t choose_frame(const json_t *frames) {
  size_t count = json_array_size(frames), best = 0;
  int best_rank = -1;
  for (size_t i = 0; i < count; i++) {
    const json_t *frame = json_array_get(frames, i);
    int rank = 2 * !is_library_frame(frame) + (report_number(frame, "line") > 0);
    if (rank > best_rank || (rank == 1 && best_rank == 1)) best = i, best_rank = rank;
  }
  return best;
}

static void tidy_path(json_t *frame) {
  char *real = realpath(report_text(frame, "file"), NULL);
  if (real) json_object_set_new(frame, "file", report_string(real));
  free(real);
  json_object_del(frame, "column");
}

json_t *report_resolve(report_symbols *s, const json_t *part) {
  json_t *message = json_pack("{so}", "message", with_plain_names(report_text(part, "text")));
  bool is_device = json_object_get(part, "kernel");
  json_t *frames = is_device ? json_deep_copy(json_object_get(part, "frames"))
                             : host_frames(s, json_object_get(part, "stack"));
  size_t own = choose_frame(frames);
  if (is_device && !report_number(json_array_get(frames, own), "line")) {
    s->lacked_device_lines |= !json_array_size(frames);
    json_array_clear(frames);
    json_array_append_new(frames, json_deep_copy(json_object_get(part, "ptx")));
    own = 0;
  }
  json_t *callers = json_array();
  for (size_t i = own; i < json_array_size(frames); i++) {
    json_t *frame = json_array_get(frames, i);
    bool is_shown = report_number(frame, "line") && !is_library_file(report_text(frame, "file"));
    tidy_path(frame);
    if (i == own) json_object_update(message, frame);
    if (i > own && is_shown) json_array_append(callers, frame);
  }
  s->lacked_host_lines |= !is_device && json_array_size(frames) && !report_number(message, "line");
  json_object_set_new(message, "callers", callers);
  json_decref(frames);
  if (!is_device) return message;
  set_name(message, "kernel", report_text(part, "kernel"));
  json_object_set(message, "block", json_object_get(part, "block"));
  json_object_set(message, "thread", json_object_get(part, "thread"));
  return message;
}
