/* Ctrl-C. Python's own handler only sets a flag, which nobody reads while an engine waits in C for a batch.
 * So while a query runs, a handler in front of Python's wakes a thread, which cancels the query. */
#define _XOPEN_SOURCE 700

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "glue.h"

struct watch {
  weft_query query;
  int interruptible;
  unsigned earlier_signals; /* those from before the query ran do not stop it */
  struct watch *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct watch *watches;
static int interruptible_watches;
static int wake[2] = {-1, -1};
static struct sigaction displaced;
static atomic_uint signals;
static atomic_flag chaining = ATOMIC_FLAG_INIT;

static void on_sigint(int number, siginfo_t *info, void *context) {
  int saved = errno;
  if (atomic_flag_test_and_set(&chaining)) {
    /* The displaced handler has itself displaced this one, and calls it. */
    imports.PyErr_SetInterrupt();
  } else {
    if (displaced.sa_flags & SA_SIGINFO) displaced.sa_sigaction(number, info, context);
    else displaced.sa_handler(number);
    atomic_flag_clear(&chaining);
  }
  signals++;
  if (!forked) {
    ssize_t written = write(wake[1], "", 1); /* A full pipe wakes the thread as well. */
    (void)written;
  }
  errno = saved;
}

static void *cancel_on_signals(void *unused) {
  char bytes[64];
  for (ssize_t count; (count = read(wake[0], bytes, sizeof bytes)) > 0 || (count < 0 && errno == EINTR);) {
    pthread_mutex_lock(&lock);
    for (struct watch *w = watches; w; w = w->next) {
      if (w->interruptible && w->earlier_signals != signals) imports.weft_cancel(w->query);
    }
    pthread_mutex_unlock(&lock);
  }
  return unused;
}

static int start_thread(void) {
  if (wake[0] >= 0) return 0;
  if (pipe(wake) != 0) return errno;
  fcntl(wake[0], F_SETFD, FD_CLOEXEC);
  fcntl(wake[1], F_SETFD, FD_CLOEXEC);
  fcntl(wake[1], F_SETFL, O_NONBLOCK);
  pthread_t thread;
  int error = pthread_create(&thread, NULL, cancel_on_signals, NULL);
  if (error == 0) return pthread_detach(thread);
  close(wake[0]);
  close(wake[1]);
  wake[0] = wake[1] = -1;
  return error;
}

static int is_ours(const struct sigaction *action) {
  return (action->sa_flags & SA_SIGINFO) && action->sa_sigaction == on_sigint;
}

static void install_handler(void) {
  struct sigaction current;
  sigaction(SIGINT, NULL, &current);
  if (is_ours(&current) || current.sa_handler == SIG_DFL || current.sa_handler == SIG_IGN) return;
  displaced = current;
  /* Go's threads have small stacks, and need a handler to run on their alternate one. */
  struct sigaction ours = {.sa_flags = SA_SIGINFO | SA_ONSTACK | (current.sa_flags & SA_RESTART)};
  ours.sa_sigaction = on_sigint;
  ours.sa_mask = current.sa_mask;
  sigaction(SIGINT, &ours, NULL);
}

static void remove_handler(void) {
  struct sigaction current;
  sigaction(SIGINT, NULL, &current);
  if (is_ours(&current)) sigaction(SIGINT, &displaced, NULL);
}

struct watch *glue_watch(weft_query query, int interruptible) {
  struct watch *w = malloc(sizeof *w);
  if (!w || forked) return w;
  pthread_mutex_lock(&lock);
  int error = interruptible ? start_thread() : 0;
  if (error == 0) {
    *w = (struct watch){query, interruptible, signals, watches};
    watches = w;
    if (interruptible) {
      interruptible_watches++;
      install_handler();
    }
  }
  pthread_mutex_unlock(&lock);
  if (error == 0) return w;
  free(w);
  errno = error;
  return NULL;
}

void glue_unwatch(struct watch *w) {
  if (w && !forked) {
    pthread_mutex_lock(&lock);
    struct watch **link = &watches;
    while (*link != w) link = &(*link)->next;
    *link = w->next;
    if (w->interruptible && --interruptible_watches == 0) remove_handler();
    pthread_mutex_unlock(&lock);
  }
  free(w);
}

/* Takes the next query off the list of those to stop, or returns 0. */
static weft_query take_query(void) {
  weft_query query = 0;
  pthread_mutex_lock(&lock);
  for (struct watch *w = watches; w && !query; w = w->next) {
    query = w->query;
    w->query = 0;
  }
  pthread_mutex_unlock(&lock);
  return query;
}

void glue_stop(void) {
  /* Releasing a query releases its inputs, which may be watched themselves, so the lock is not held. */
  for (weft_query query; !forked && (query = take_query());) {
    imports.weft_cancel(query);
    imports.weft_release(query);
  }
}
