#include "cli/environment.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/bits.h"
#include "cli/cli.h"
#include "runtime/settings.h"

static const struct {
  cli_option option;
  const char *variable;
} shared_options[] = {
    {{"--device", true, NULL}, "MARGAY_DEVICE"},      {{"--threads", true, NULL}, "MARGAY_THREADS"},
    {{"--devices", true, NULL}, "MARGAY_DEVICES"},    {{"--log", false, NULL}, "MARGAY_LOG"},
    {{"--perf-map", false, NULL}, "MARGAY_PERF_MAP"}, {{"--shuffle", true, NULL}, "MARGAY_SHUFFLE"},
    {{"--trace", true, NULL}, "MARGAY_TRACE"},        {{"--probes", true, NULL}, "MARGAY_PROBES"},
    {{"--counts", true, NULL}, "MARGAY_COUNTS"},
};

static void set(cli_environment *environment, const char *name, const char *value) {
  value = arena_string(&environment->arena, value, strlen(value));
  VEC_PUSH(&environment->arena, &environment->variables, (cli_variable){name, value});
}

static const char *value_of(const cli_environment *environment, const char *name) {
  const char *value = getenv(name);
  VEC_EACH (variable, &environment->variables) {
    if (strcmp(variable->name, name) == 0) value = variable->value;
  }
  return value ? value : "";
}

// Puts `item` first in a list separated by colons, in place of any item that contains `key`.
static void prepend(cli_environment *environment, const char *name, const char *item,
                    const char *key) {
  const char *old = value_of(environment, name);
  char *list = arena_alloc(&environment->arena, strlen(item) + strlen(old) + 2);
  char *end = stpcpy(list, item);
  while (*old) {
    size_t length = strcspn(old, ":");
    if (length && !memmem(old, length, key, strlen(key)))
      end = mempcpy(stpcpy(end, ":"), old, length);
    old += length + (old[length] != '\0');
  }
  set(environment, name, list);
}

// With an auditor, the loader lays out thread-local storage before it has seen the program's
// libraries, so those that need theirs at a fixed place must fit in what it keeps spare. The room
// comes out of every thread's stack, which is why it is not always large.
static void spare_thread_storage(cli_environment *environment, unsigned long bytes) {
  static const char key[] = "glibc.rtld.optional_static_tls=";
  const char *old = strstr(value_of(environment, "GLIBC_TUNABLES"), key);
  if (old && strtoul(old + strlen(key), NULL, 0) >= bytes) return;
  char item[sizeof key + 20];
  snprintf(item, sizeof item, "%s%lu", key, bytes);
  prepend(environment, "GLIBC_TUNABLES", item, key);
}

// The rest is left as it is, since an empty item means the current folder.
static void add_library_folder(cli_environment *environment, const char *folder) {
  const char *old = value_of(environment, "LD_LIBRARY_PATH");
  char *list = arena_alloc(&environment->arena, strlen(old) + strlen(folder) + 2);
  char *end = stpcpy(list, old);
  if (!strstr(old, folder)) stpcpy(stpcpy(end, *old ? ":" : ""), folder);
  set(environment, "LD_LIBRARY_PATH", list);
}

static bool add_loader_variables(cli_environment *environment, diag *error) {
  char folder[PATH_MAX], auditor[PATH_MAX + 32];
  if (!cli_library_folder(folder, error)) return false;
  snprintf(auditor, sizeof auditor, "%s/libmargay-audit.so", folder);
  prepend(environment, "LD_AUDIT", auditor, "/libmargay-audit.so");
  // For clients that look for the driver's file before they ask the loader, as Triton does.
  add_library_folder(environment, folder);
  // For sm_90, Triton uses wgmma and tensor maps, which Margay lacks.
  if (!getenv("TRITON_OVERRIDE_ARCH")) set(environment, "TRITON_OVERRIDE_ARCH", "sm89");
  // A program from `margay cc` would weigh the cost of a real GPU, and leave its kernels untried.
  const char *device = value_of(environment, "MARGAY_DEVICE");
  if (!getenv("MARGAY_PARALLEL") && !strstr(device, "gpu") && !strstr(device, "auto"))
    set(environment, "MARGAY_PARALLEL", "always");
  spare_thread_storage(environment, 4096); // enough for jemalloc
#ifdef MARGAY_SANITIZER_RUNTIME
  // Margay's own libraries are instrumented, and the program is not.
  prepend(environment, "LD_PRELOAD", MARGAY_SANITIZER_RUNTIME, "/libasan.so");
  prepend(environment, "ASAN_OPTIONS", "verify_asan_link_order=0", "verify_asan_link_order");
#endif
  return true;
}

static bool is_flag(const cli_option *option, const char *word, size_t length) {
  return strncmp(option->flag, word, length) == 0 && !option->flag[length];
}

// Sets `*variable` for an option that stands for one.
static const cli_option *find_option(const cli_environment *environment, const char *word,
                                     size_t length, const char **variable) {
  for (const cli_option *own = environment->own_options; own && own->flag; own++)
    if (is_flag(own, word, length)) return own;
  for (size_t i = 0; i < COUNT_OF(shared_options); i++) {
    *variable = shared_options[i].variable;
    if (is_flag(&shared_options[i].option, word, length)) return &shared_options[i].option;
  }
  return NULL;
}

// The program may change its folder before it starts CUDA, or its children may.
static const char *anchored(cli_environment *environment, const char *variable, const char *value) {
  bool is_list = strcmp(variable, "MARGAY_PROBES") == 0;
  char folder[PATH_MAX];
  if (!(is_list || strcmp(variable, "MARGAY_TRACE") == 0 ||
        strcmp(variable, "MARGAY_COUNTS") == 0) ||
      !getcwd(folder, sizeof folder) || strpbrk(folder, is_list ? "," : "%"))
    return value;
  char *result = arena_alloc(&environment->arena, (strlen(value) + 1) * (strlen(folder) + 2));
  for (char *end = result; *value;) {
    size_t length = is_list ? strcspn(value, ",") : strlen(value);
    bool is_path = !is_list || strcspn(value, "./") < length;
    if (is_path && *value != '/') end = stpcpy(stpcpy(end, folder), "/");
    length += value[length] == ',';
    end = mempcpy(end, value, length);
    value += length;
  }
  return result;
}

bool cli_read_option(cli_environment *environment, char **argv, int *next, diag *error) {
  const char *word = argv[(*next)++];
  size_t length = strcspn(word, "=");
  const char *variable = NULL;
  const cli_option *found = find_option(environment, word, length, &variable);
  if (!found) return diag_fail(error, "unknown option '%s'; see margay --help", word);
  const char *value = word[length] ? word + length + 1 : NULL;
  if (value && !found->takes_value) return diag_fail(error, "%s takes no value", found->flag);
  if (!value) value = found->takes_value ? argv[(*next)++] : "1";
  if (!value) return diag_fail(error, "%s needs a value", found->flag);
  if (found->value) {
    *found->value = value;
    return true;
  }
  if (!rt_setting_check(variable, value, error)) return diag_prefix(error, "%s", found->flag);
  set(environment, variable, anchored(environment, variable, value));
  return true;
}

bool cli_environment_read(cli_environment *environment, int argc, char **argv, int *next,
                          diag *error) {
  for (*next = 1; *next < argc && argv[*next][0] == '-';) {
    if (strcmp(argv[*next], "--") == 0) {
      ++*next;
      break;
    }
    environment->wants_help = strcmp(argv[*next], "--help") == 0 || strcmp(argv[*next], "-h") == 0;
    if (environment->wants_help) return true;
    if (!cli_read_option(environment, argv, next, error)) return false;
  }
  // A command with options of its own is one that watches kernels.
  if (environment->own_options &&
      !device_can_be_monitored(value_of(environment, "MARGAY_DEVICE"), error))
    return false;
  return add_loader_variables(environment, error);
}
