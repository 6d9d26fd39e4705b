/* For gate.py, through LD_PRELOAD. With SLOWDOWN="PERCENT BYTES", a oneDNN that was loaded from a
 * directory named "slow" takes that much longer on each primitive whose result has that size. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include <dlfcn.h>
#include <oneapi/dnnl/dnnl.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static double seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

dnnl_status_t dnnl_primitive_execute(const_dnnl_primitive_t primitive, dnnl_stream_t stream,
                                     int nargs, const dnnl_exec_arg_t* args) {
  // NOLINTBEGIN(readability-redundant-parentheses): the syntax needs them.
  static __typeof__(&dnnl_primitive_execute) execute;
  static __typeof__(&dnnl_memory_get_memory_desc) describe;
  static __typeof__(&dnnl_memory_desc_get_size) size_of;
  // NOLINTEND(readability-redundant-parentheses)
  static double share;
  static size_t slowed_bytes;
  if (execute == NULL) {
    void* const library = dlopen("libdnnl.so.3", RTLD_NOW | RTLD_NOLOAD);
    execute = dlsym(library, "dnnl_primitive_execute");
    describe = dlsym(library, "dnnl_memory_get_memory_desc");
    size_of = dlsym(library, "dnnl_memory_desc_get_size");
    Dl_info origin;
    char* rest = getenv("SLOWDOWN");
    if (rest != NULL && dladdr(execute, &origin) && strstr(origin.dli_fname, "/slow/")) {
      share = strtod(rest, &rest) / 100;
      slowed_bytes = strtoul(rest, NULL, 10);
    }
  }
  double extra = 0;
  for (int i = 0; i < nargs; ++i) {
    const_dnnl_memory_desc_t description = NULL;
    if (args[i].arg != DNNL_ARG_DST || describe(args[i].memory, &description) != dnnl_success)
      continue;
    if (size_of(description) == slowed_bytes) extra = share;
  }
  const double start = seconds();
  const dnnl_status_t status = execute(primitive, stream, nargs, args);
  const double until = start + (seconds() - start) * (1 + extra);
  while (seconds() < until) {
  }
  return status;
}
