/* Samples CPU time, and counts for each process the samples in which the running thread holds the GIL. */
#include <signal.h>
#include <sys/time.h>

int PyGILState_Check(void);
static long *counts; /* all samples, then those with the GIL */

static void sample(int signal) {
    __sync_fetch_and_add(&counts[0], 1);
    __sync_fetch_and_add(&counts[1], PyGILState_Check());
}

void start(long *two_counts) {
    struct sigaction action = {.sa_handler = sample, .sa_flags = SA_RESTART};
    struct itimerval every_4_ms = {{0, 4000}, {0, 4000}};
    counts = two_counts;
    sigaction(SIGPROF, &action, 0);
    setitimer(ITIMER_PROF, &every_4_ms, 0);
}
