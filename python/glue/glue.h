/* The parts of the Python package that cannot be Python, since they run in signal handlers, in destructors, or
 * while an engine is blocked in C. They get the functions that they call from ctypes, so one build serves every
 * version of Python. Only the package uses them. */
#ifndef WEFT_GLUE_H
#define WEFT_GLUE_H

#include "weft.h"

/* _native.py lists these in the same order. */
struct imports {
  int (*Py_IsInitialized)(void);
  int (*PyGILState_Check)(void);
  void *(*PyEval_SaveThread)(void);
  void (*PyEval_RestoreThread)(void *);
  void (*PyErr_SetInterrupt)(void);
  void *(*PyCapsule_New)(void *, const char *, void (*)(void *));
  void *(*PyCapsule_GetPointer)(void *, const char *);
  int (*weft_cancel)(weft_query);
  void (*weft_release)(weft_query);
};

extern struct imports imports;

/* Set in the child of a fork, where no lock may be taken and no other thread exists. */
extern int forked;

/* A watch lists a query, to be stopped at exit. If it is interruptible, SIGINT cancels the query too. */
struct watch;

/* Returns NULL, with errno set, if it fails. */
struct watch *glue_watch(weft_query query, int interruptible);
void glue_unwatch(struct watch *watch);

/* Stops every watched query, and waits for that. No input may be read or released once the interpreter shuts down. */
void glue_stop(void);

#endif
