/* Checks the problems of its first argument on the backends of its second. */
#include <dnnbench/dnnbench.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char** argv) {
  char* report = NULL;
  char* error = NULL;
  const int code = dnnbench_check(argv[1], argc > 2 ? argv[2] : NULL, &report, &error);
  puts(report != NULL ? report : error);
  free(report);
  free(error);
  return code;
}
