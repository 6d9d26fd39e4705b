/* A worked dnnbench plugin: forward 2-D convolution in f32 and nhwc on libxsmm's JIT kernels.
 *
 *   dnnbench --backend build/examples/libxsmm_plugin.so --conv n1c64h28k64r3p1,nhwc
 *
 * Each row of the output is a sum of small GEMMs, one per tap. */
#include <dnnbench/plugin.h>
#include <libxsmm.h>
#include <stdlib.h>
#include <string.h>

enum { kImage, kFilter, kFeature };

/* The part of an output row that one column of the filter reaches, and its kernel. */
typedef struct {
  int64_t first;
  libxsmm_smmfunction add_product; /* Null if it reaches nothing. */
} Column;

typedef struct {
  const dnnbench_problem* problem;
  float* filter; /* Repacked as [row][column][input][output]. */
  Column* columns;
} Runner;

static const char* error_text = "";

static dnnbench_status fail(dnnbench_status status, const char* why) {
  error_text = why;
  return status;
}

static int is_nhwc(const dnnbench_tensor* tensor) {
  const int64_t* shape = tensor->shape;
  const int64_t* strides = tensor->strides;
  return tensor->block == 1 && strides[1] == 1 && strides[3] == shape[1] &&
         strides[2] == shape[1] * shape[3] && strides[0] == strides[2] * shape[2];
}

static const char* why_unsupported(const dnnbench_problem* problem) {
  const dnnbench_conv* conv = problem->attributes;
  const dnnbench_tensor* tensors = problem->tensors;
  if (!tensors[kFeature].is_output) return "it computes only the feature map";
  if (tensors[kImage].type != DNNBENCH_F32) return "it has only f32";
  if (tensors[kImage].rank != 4 || conv->groups != 1) return "it has only 2-D, without groups";
  if (!is_nhwc(&tensors[kImage]) || !is_nhwc(&tensors[kFeature])) return "it has only nhwc";
  if (!conv->may_repack_filter) return "it must repack the filter";
  return NULL;
}

static dnnbench_status offer(const dnnbench_problem* problem, void* list,
                             void (*add)(void*, const dnnbench_algorithm*)) {
  if (strcmp(problem->family, "conv") != 0) return DNNBENCH_OK;
  const dnnbench_algorithm algorithm = {
      .name = "row-gemm", .flags = DNNBENCH_DETERMINISTIC, .unsupported = why_unsupported(problem)};
  add(list, &algorithm);
  return DNNBENCH_OK;
}

static void destroy(void* opaque) {
  Runner* runner = opaque;
  free(runner->filter);
  free(runner->columns);
  free(runner);
}

static int64_t image_index(const dnnbench_conv* conv, int axis, int64_t feature, int64_t tap) {
  return feature * conv->stride[axis] + tap * conv->dilation[axis] - conv->pad_begin[axis];
}

/* Returns 0 if libxsmm cannot generate a kernel for this CPU and shape. */
static int compile_column(const dnnbench_problem* problem, int64_t tap, Column* column) {
  const dnnbench_conv* conv = problem->attributes;
  const int64_t* image = problem->tensors[kImage].shape;
  const int64_t* feature = problem->tensors[kFeature].shape;
  int64_t end = feature[3];
  while (column->first < end && image_index(conv, 1, column->first, tap) < 0) ++column->first;
  while (column->first < end && image_index(conv, 1, end - 1, tap) >= image[3]) --end;
  if (column->first == end) return 1;

  /* Column-major: outputs by pixels, plus outputs by inputs times inputs by pixels. */
  const libxsmm_blasint outputs = (libxsmm_blasint)feature[1];
  const libxsmm_blasint pixel_step = (libxsmm_blasint)(image[1] * conv->stride[1]);
  const float one = 1;
  const int no_prefetch = LIBXSMM_GEMM_PREFETCH_NONE;
  column->add_product = libxsmm_smmdispatch(outputs, (libxsmm_blasint)(end - column->first),
                                            (libxsmm_blasint)image[1], &outputs, &pixel_step,
                                            &outputs, &one, &one, NULL, &no_prefetch);
  return column->add_product != NULL;
}

static dnnbench_status create(const dnnbench_problem* problem, const char* algorithm, void** result,
                              int64_t* workspace_bytes) {
  (void)algorithm;
  const int64_t* filter = problem->tensors[kFilter].shape;
  Runner* runner = calloc(1, sizeof *runner);
  if (runner == NULL) return DNNBENCH_OUT_OF_MEMORY;
  runner->problem = problem;
  runner->filter = calloc((size_t)(filter[0] * filter[1] * filter[2] * filter[3]), sizeof(float));
  runner->columns = calloc((size_t)filter[3], sizeof(Column));
  dnnbench_status status = DNNBENCH_OK;
  if (runner->filter == NULL || runner->columns == NULL)
    status = fail(DNNBENCH_OUT_OF_MEMORY, "calloc failed");
  for (int64_t tap = 0; status == DNNBENCH_OK && tap < filter[3]; ++tap) {
    if (!compile_column(problem, tap, &runner->columns[tap]))
      status = fail(DNNBENCH_UNSUPPORTED, "libxsmm has no kernel for it");
  }
  if (status != DNNBENCH_OK) {
    destroy(runner);
    return status;
  }
  *result = runner;
  *workspace_bytes = 0;
  return DNNBENCH_OK;
}

static dnnbench_status prepare(void* opaque, void* const* tensors) {
  const Runner* runner = opaque;
  const dnnbench_conv* conv = runner->problem->attributes;
  const int64_t* shape = runner->problem->tensors[kFilter].shape;
  const int64_t* strides = runner->problem->tensors[kFilter].strides;
  const int64_t taps = shape[2] * shape[3];
  float* packed = runner->filter;
  for (int64_t tap = 0; tap < taps; ++tap) {
    const int64_t stored = conv->flip ? taps - 1 - tap : tap;
    const float* source = (const float*)tensors[kFilter] + stored / shape[3] * strides[2] +
                          stored % shape[3] * strides[3];
    for (int64_t input = 0; input < shape[1]; ++input) {
      for (int64_t output = 0; output < shape[0]; ++output)
        *packed++ = source[output * strides[0] + input * strides[1]];
    }
  }
  return DNNBENCH_OK;
}

static dnnbench_status launch(void* opaque, void* const* tensors, void* workspace) {
  (void)workspace;
  const Runner* runner = opaque;
  const dnnbench_conv* conv = runner->problem->attributes;
  const dnnbench_tensor* image = &runner->problem->tensors[kImage];
  const dnnbench_tensor* feature = &runner->problem->tensors[kFeature];
  const int64_t* filter = runner->problem->tensors[kFilter].shape;
  for (int64_t row = 0; row < feature->shape[0] * feature->shape[2]; ++row) {
    const float* source =
        (const float*)tensors[kImage] + row / feature->shape[2] * image->strides[0];
    float* target = (float*)tensors[kFeature] + row * feature->strides[2];
    for (int64_t i = 0; i < feature->strides[2]; ++i) target[i] = 0;
    for (int64_t tap = 0; tap < filter[2] * filter[3]; ++tap) {
      const Column* column = &runner->columns[tap % filter[3]];
      const int64_t y = image_index(conv, 0, row % feature->shape[2], tap / filter[3]);
      const int64_t x = image_index(conv, 1, column->first, tap % filter[3]);
      if (y < 0 || y >= image->shape[2] || column->add_product == NULL) continue;
      column->add_product(runner->filter + tap * filter[0] * filter[1],
                          source + y * image->strides[2] + x * image->strides[3],
                          target + column->first * feature->strides[3]);
    }
  }
  return DNNBENCH_OK;
}

static const char* last_error(void) { return error_text; }

const dnnbench_plugin* dnnbench_get_plugin(void) {
  static const dnnbench_plugin plugin = {.version = DNNBENCH_PLUGIN_VERSION,
                                         .name = "xsmm",
                                         .library_version = LIBXSMM_VERSION,
                                         .offer = offer,
                                         .create = create,
                                         .prepare = prepare,
                                         .launch = launch,
                                         .destroy = destroy,
                                         .last_error = last_error};
  return &plugin;
}
