/* The interface through which a vendor's library and device run under dnnbench's checks and
 * timer: dnnbench --backend ./libvendor.so. It is plain C; see docs/plugins.md.
 *
 * A plugin defines dnnbench_get_plugin(). All calls come from one thread of a worker process.
 * Strings that a plugin hands over must stay valid until its next call. */
#ifndef DNNBENCH_PLUGIN_H
#define DNNBENCH_PLUGIN_H

/* NOLINTBEGIN(modernize-*,performance-enum-size,*-avoid-c-arrays,readability-identifier-naming) */
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define DNNBENCH_PLUGIN_VERSION 1
#define DNNBENCH_MAX_RANK 8

typedef enum dnnbench_status {
  DNNBENCH_OK = 0,
  DNNBENCH_UNSUPPORTED = 1,   /* The library declines this work; not a finding. */
  DNNBENCH_OUT_OF_MEMORY = 2, /* The algorithm is skipped. */
  DNNBENCH_FAILED = 3,        /* The algorithm's status is "error". */
  DNNBENCH_DEVICE_LOST = 4    /* Its status is "crashed", and a new worker goes on. */
} dnnbench_status;

/* More may be added within a version: decline what you do not know. */
enum {
  DNNBENCH_F64 = 0,
  DNNBENCH_F32 = 1,
  DNNBENCH_F16 = 2,
  DNNBENCH_BF16 = 3,
  DNNBENCH_F8E4M3 = 4,
  DNNBENCH_F8E5M2 = 5,
  DNNBENCH_I8 = 6,
  DNNBENCH_I32 = 7
};

typedef struct dnnbench_tensor {
  const char* name;
  int32_t is_output;
  int32_t type;
  int32_t rank;
  int64_t shape[DNNBENCH_MAX_RANK];   /* In logical order: NCHW, KCRS. */
  int64_t strides[DNNBENCH_MAX_RANK]; /* In elements. */
  /* If above 1, index i of axis 1 lies at i / block * strides[1] + i % block. */
  int64_t block;
} dnnbench_tensor;

/* A convolution's tensors are the image, the filter and the feature map, in that order:
 *   feature[n, k, p] = sum of image[n, c, p * stride + t * dilation - pad_begin] * filter[k, c, t]
 * Exactly one is the output, which tells the pass. A transposed convolution arrives as the
 * pass that computes the same thing. Arrays hold one value per spatial axis, outermost first. */
typedef struct dnnbench_conv {
  int64_t groups;
  int64_t stride[3];
  int64_t dilation[3]; /* 1 means none. */
  int64_t pad_begin[3];
  int64_t pad_end[3];
  int32_t flip;              /* The filter is mirrored along every spatial axis. */
  int32_t may_repack_filter; /* prepare() may copy an input filter into another layout. */
} dnnbench_conv;

/* A fused step; docs/problems.md defines each by its name and its parameters a and b. */
typedef struct dnnbench_step {
  const char* name; /* As in post=, such as "bias" or "gelu-tanh". */
  double a;
  double b;
  int32_t tensor; /* The position of its side input or its amax, or -1. */
} dnnbench_step;

/* The tensors of "attention" are told apart by their names. */
typedef struct dnnbench_attention {
  double scale;
  int32_t causal; /* 0 for none, 1 aligned at the start, 2 at the end. */
} dnnbench_attention;

/* The families are "conv", "fused-conv" (with steps, or in an 8-bit type), "matmul" (whose tensors
 * are a, b and d), and the others of docs/problems.md, whose tensors go by their names and whose
 * attributes are in the spec. The tensors of a product's steps follow the first three. */
typedef struct dnnbench_problem {
  const char* family;     /* Offer nothing for a family that you do not know. */
  const char* spec;       /* The canonical problem string. */
  const void* attributes; /* A dnnbench_conv or a dnnbench_attention; otherwise null. */
  int32_t tensor_count;
  const dnnbench_tensor* tensors;
  int32_t allows_tf32;
  int32_t accumulator_type;
  int32_t allows_fast_accumulation;
  int32_t step_count;
  const dnnbench_step* steps;
} dnnbench_problem;

/* What an algorithm declares. Its error bound follows from these. */
enum {
  DNNBENCH_DETERMINISTIC = 1 << 0,
  DNNBENCH_TENSOR_CORES = 1 << 1, /* Accumulation may truncate instead of rounding. */
  DNNBENCH_TF32_INPUTS = 1 << 2,
  DNNBENCH_16_BIT_ACCUMULATOR = 1 << 3,
  DNNBENCH_16_BIT_PARTIAL_SUMS = 1 << 4,
  DNNBENCH_WINOGRAD_F2 = 1 << 5, /* F(2,3) on the points 0, 1 and -1. */
  DNNBENCH_WINOGRAD_F4 = 1 << 6, /* F(4,3), or F(2,3) on other points. */
  DNNBENCH_FFT = 1 << 7,
  DNNBENCH_SHORT_TRANSFORM = 1 << 8,   /* Transformed operands are as short as the inputs. */
  DNNBENCH_FAST_ACCUMULATION = 1 << 9, /* fp8 sums are never promoted to f32. */
  DNNBENCH_11_BIT_FUNCTIONS = 1 << 10,
  DNNBENCH_NARROW_RANGE = 1 << 11 /* It overflows or cancels on inputs of large size or mean. */
};

typedef struct dnnbench_algorithm {
  const char* name; /* Stable across runs; letters, digits and _ - + = : . only. */
  uint32_t flags;
  int64_t alignment;       /* The least that its tensors need, in bytes; 0 for an element's. */
  const char* unsupported; /* If not null, why it cannot run this problem. */
} dnnbench_algorithm;

/* An accelerator with its own memory. dnnbench does arithmetic on its addresses, and never
 * dereferences them. Copies wait for queued work and finish before they return. */
typedef struct dnnbench_device {
  const char* name;
  const char* driver;
  int64_t free_bytes;
  dnnbench_status (*allocate)(int64_t bytes, void** address); /* Aligned to 256 bytes. */
  void (*release)(void* address);
  dnnbench_status (*upload)(void* target, const void* source, int64_t bytes);
  dnnbench_status (*download)(void* target, const void* source, int64_t bytes);
  dnnbench_status (*synchronize)(void);
  /* Optional, both or neither: stop_timer() waits, and gives the time that the work queued
   * since start_timer() took. Without them, the host's clock times a launch and its wait. */
  dnnbench_status (*start_timer)(void);
  dnnbench_status (*stop_timer)(double* microseconds);
  dnnbench_status (*flush_caches)(void); /* Optional; --cache cold needs it. */
} dnnbench_device;

typedef struct dnnbench_plugin {
  int32_t version;  /* DNNBENCH_PLUGIN_VERSION; the first field in every version. */
  const char* name; /* The first part of its algorithms' ids. */
  const char* library_version;

  /* Optional. Called once, first. Leave *device null to run on host memory. */
  dnnbench_status (*open)(int32_t device_index, const dnnbench_device** device);
  /* Calls add(list, algorithm) for each algorithm, the library's own choice first. */
  dnnbench_status (*offer)(const dnnbench_problem* problem, void* list,
                           void (*add)(void* list, const dnnbench_algorithm* algorithm));
  /* The problem outlives the runner. */
  dnnbench_status (*create)(const dnnbench_problem* problem, const char* algorithm, void** runner,
                            int64_t* workspace_bytes);
  /* Optional and untimed; called whenever the inputs or any address have changed. It may read
   * only what docs/plugins.md lists, such as a filter that may be repacked. */
  dnnbench_status (*prepare)(void* runner, void* const* tensors);
  /* The output and the workspace may hold anything when this starts. */
  dnnbench_status (*launch)(void* runner, void* const* tensors, void* workspace);
  void (*destroy)(void* runner);
  /* Optional. Explains the last status that was not DNNBENCH_OK. */
  const char* (*last_error)(void);
} dnnbench_plugin;

__attribute__((visibility("default"))) const dnnbench_plugin* dnnbench_get_plugin(void);

/* Optional, for --search: calls add() for each knob of an algorithm that offer() named. create()
 * then also gets names such as "gemm_tile=64_unroll=2", with knobs in this order. It uses its own
 * value for a knob that is left out, and may decline any combination. */
__attribute__((visibility("default"))) void dnnbench_list_knobs(
    const dnnbench_problem* problem, const char* algorithm, void* list,
    void (*add)(void* list, const char* knob, const int64_t* values, int32_t value_count));

/* Optional, for `dnncheck qualify`: how many indices open() accepts. Otherwise there is one. It is
 * called in a process of its own, before or without open(). */
__attribute__((visibility("default"))) int32_t dnnbench_count_devices(void);

/* Optional, for a device that NVML knows: the address of the open one, as "00000000:17:00.0". */
__attribute__((visibility("default"))) const char* dnnbench_pci_address(void);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,performance-enum-size,*-avoid-c-arrays,readability-identifier-naming) */

#endif
