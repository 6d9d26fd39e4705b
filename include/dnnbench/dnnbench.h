/* Checks and times problems from another program; see docs/install.md. It is plain C. */
#ifndef DNNBENCH_DNNBENCH_H
#define DNNBENCH_DNNBENCH_H

#ifdef __cplusplus
extern "C" {
#endif

/* `problems` is the text of a suite, such as "conv n8c64h56k64r3p1,f16". `backends` is a list as
 * for --backend, or null for the default. Libraries run in a child process, so none can harm the
 * caller.
 *
 * Each returns the exit code that its program would: 0 if all passed, 1 for a finding, 2 for bad
 * input and 3 for no verdict. *report is then the JSON report, or else null and *error the reason.
 * Release both with free(). */
int dnnbench_check(const char* problems, const char* backends, char** report, char** error);
int dnnbench_time(const char* problems, const char* backends, char** report, char** error);

#ifdef __cplusplus
}
#endif

#endif
