// Named in CUDA_INJECTION64_PATH, appends each kernel's and memset's duration to $CUPTI_TRACE.
#include <cupti.h>
#include <stdio.h>
#include <stdlib.h>

enum { kBufferBytes = 8 << 20 };

static FILE* trace;

static void lend(uint8_t** buffer, size_t* size, size_t* most_records) {
  *buffer = malloc(kBufferBytes);
  *size = kBufferBytes;
  *most_records = 0;
}

static void take_back(CUcontext context, uint32_t stream, uint8_t* buffer, size_t size,
                      size_t filled) {
  (void)context, (void)stream, (void)size;
  CUpti_Activity* record = NULL;
  while (cuptiActivityGetNextRecord(buffer, filled, &record) == CUPTI_SUCCESS) {
    if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
      // Later versions of this record only add fields at its end.
      const CUpti_ActivityKernel9* kernel = (const CUpti_ActivityKernel9*)record;
      fprintf(trace, "%lu %s\n", kernel->end - kernel->start, kernel->name);
    } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMSET) {
      const CUpti_ActivityMemset4* set = (const CUpti_ActivityMemset4*)record;
      fprintf(trace, "%lu memset of %lu bytes\n", set->end - set->start, set->bytes);
    }
  }
  fflush(trace);
  free(buffer);
}

static void finish(void) { cuptiActivityFlushAll(0); }

// NOLINTNEXTLINE(misc-use-internal-linkage): the driver looks it up by name.
int InitializeInjection(void) {
  const char* path = getenv("CUPTI_TRACE");
  trace = path ? fopen(path, "a") : NULL;
  return trace && cuptiActivityRegisterCallbacks(lend, take_back) == CUPTI_SUCCESS &&
         cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) == CUPTI_SUCCESS &&
         cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMSET) == CUPTI_SUCCESS && atexit(finish) == 0;
}
