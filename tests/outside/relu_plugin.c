/* The least that a plugin can be: relu, forward, in f32, on the host. */
#include <dnnbench/plugin.h>
#include <string.h>

static dnnbench_status offer(const dnnbench_problem* problem, void* list,
                             void (*add)(void*, const dnnbench_algorithm*)) {
  const dnnbench_algorithm loop = {.name = "loop", .flags = DNNBENCH_DETERMINISTIC};
  if (strcmp(problem->spec, "n1c100h1w1,f32,nchw,fwd,post=relu") == 0) add(list, &loop);
  return DNNBENCH_OK;
}

static dnnbench_status create(const dnnbench_problem* problem, const char* algorithm, void** runner,
                              int64_t* workspace_bytes) {
  *runner = (void*)problem;
  *workspace_bytes = 0;
  return strcmp(algorithm, "loop") == 0 ? DNNBENCH_OK : DNNBENCH_UNSUPPORTED;
}

static dnnbench_status launch(void* runner, void* const* tensors, void* workspace) {
  const dnnbench_problem* problem = runner;
  const float* x = tensors[0];
  float* y = tensors[1];
  (void)workspace;
  for (int64_t i = 0; i < problem->tensors[0].shape[1]; ++i) y[i] = x[i] > 0 ? x[i] : 0;
  return DNNBENCH_OK;
}

static void destroy(void* runner) { (void)runner; }

const dnnbench_plugin* dnnbench_get_plugin(void) {
  static const dnnbench_plugin plugin = {.version = DNNBENCH_PLUGIN_VERSION,
                                         .name = "outside",
                                         .offer = offer,
                                         .create = create,
                                         .launch = launch,
                                         .destroy = destroy};
  return &plugin;
}
