/* The capsules of Arrow's PyCapsule interface.
 *
 * Some engines hold the GIL while they read or release a stream. That would stop every other thread, and
 * deadlock with an input that is written in Python, so the stream in a capsule lets go of it. */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include "glue.h"

struct imports imports;
int forked;

/* Set if PyGILState_Check can be believed. */
static int gil_known;

static void note_fork(void) { forked = 1; }

/* ctypes calls this without the GIL. With subinterpreters, PyGILState_Check says yes all the same. */
void glue_start(const struct imports *given) {
  imports = *given;
  gil_known = !imports.PyGILState_Check();
  pthread_atfork(NULL, NULL, note_fork);
}

static void *drop_gil(void) {
  return gil_known && imports.Py_IsInitialized() && imports.PyGILState_Check() ? imports.PyEval_SaveThread() : NULL;
}

static void take_gil(void *state) {
  if (state) imports.PyEval_RestoreThread(state);
}

struct output {
  struct ArrowArrayStream inner;
  weft_query query;
  int interruptible;
  struct watch *alive;
  struct watch *running; /* from the first read to the end, since a signal may as well come between two reads */
};

static int output_get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
  struct output *o = stream->private_data;
  return o->inner.get_schema(&o->inner, out);
}

static int output_get_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
  struct output *o = stream->private_data;
  if (!o->running && !(o->running = glue_watch(o->query, o->interruptible))) return errno;
  void *state = drop_gil();
  int error = o->inner.get_next(&o->inner, out);
  if (error || !out->release) {
    glue_unwatch(o->running);
    o->running = NULL;
  }
  take_gil(state);
  return error;
}

static const char *output_get_last_error(struct ArrowArrayStream *stream) {
  struct output *o = stream->private_data;
  const char *message = o->inner.get_last_error(&o->inner);
  return message ? message : "weft lacks the memory, a thread or a file descriptor to start a query";
}

static void output_release(struct ArrowArrayStream *stream) {
  struct output *o = stream->private_data;
  stream->release = NULL;
  void *state = drop_gil();
  o->inner.release(&o->inner);
  glue_unwatch(o->running);
  glue_unwatch(o->alive);
  take_gil(state);
  free(o);
}

static const char stream_name[] = "arrow_array_stream", schema_name[] = "arrow_schema";

static void free_stream_capsule(void *capsule) {
  struct ArrowArrayStream *stream = imports.PyCapsule_GetPointer(capsule, stream_name);
  if (stream->release) {
    void *state = drop_gil();
    stream->release(stream);
    take_gil(state);
  }
  free(stream);
}

static void free_schema_capsule(void *capsule) {
  struct ArrowSchema *schema = imports.PyCapsule_GetPointer(capsule, schema_name);
  if (schema->release) schema->release(schema);
  free(schema);
}

/* These two need the GIL. They return a capsule of a released struct, which is then filled in place. */

void *glue_stream_capsule(void) {
  return imports.PyCapsule_New(calloc(1, sizeof(struct ArrowArrayStream)), stream_name, free_stream_capsule);
}

void *glue_schema_capsule(void) {
  return imports.PyCapsule_New(calloc(1, sizeof(struct ArrowSchema)), schema_name, free_schema_capsule);
}

struct owner {
  weft_query query;
  struct watch *alive;
};

static const char owner_name[] = "weft_query";

static void free_owner_capsule(void *capsule) {
  struct owner *owner = imports.PyCapsule_GetPointer(capsule, owner_name);
  void *state = drop_gil();
  if (imports.Py_IsInitialized()) imports.weft_release(owner->query);
  glue_unwatch(owner->alive);
  take_gil(state);
  free(owner);
}

/* Returns a capsule that releases a query, and needs the GIL. A finalizer in Python would swallow the
 * KeyboardInterrupt that is pending while the reader's own exception unwinds. */
void *glue_owner_capsule(weft_query query) {
  struct owner *owner = malloc(sizeof *owner);
  if (owner) *owner = (struct owner){query, glue_watch(query, 0)};
  return imports.PyCapsule_New(owner, owner_name, free_owner_capsule);
}

/* The functions below return an errno. */

int glue_get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) { return stream->get_schema(stream, out); }

/* Fits a stream from weft_result for any engine. */
int glue_wrap_output(struct ArrowArrayStream *stream, weft_query query, int interruptible) {
  struct output *o = malloc(sizeof *o);
  struct watch *alive = o ? glue_watch(query, 0) : NULL;
  if (!alive) {
    free(o);
    return ENOMEM;
  }
  *o = (struct output){*stream, query, interruptible, alive, NULL};
  *stream = (struct ArrowArrayStream){output_get_schema, output_get_next, output_get_last_error, output_release, o};
  return 0;
}

/* A stream of one batch, for weft_join, which asks for the schema once. */
struct single {
  struct ArrowSchema schema;
  struct ArrowArray batch;
};

static int single_get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
  struct single *s = stream->private_data;
  *out = s->schema;
  s->schema.release = NULL;
  return 0;
}

static int single_get_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
  struct single *s = stream->private_data;
  *out = s->batch;
  s->batch.release = NULL;
  return 0;
}

static const char *single_get_last_error(struct ArrowArrayStream *stream) {
  (void)stream;
  return NULL;
}

static void single_release(struct ArrowArrayStream *stream) {
  struct single *s = stream->private_data;
  stream->release = NULL;
  if (s->schema.release) s->schema.release(&s->schema);
  if (s->batch.release) s->batch.release(&s->batch);
  free(s);
}

int glue_single_batch(struct ArrowSchema *schema, struct ArrowArray *batch, struct ArrowArrayStream *out) {
  if (!schema->release || !batch->release) return EINVAL;
  struct single *s = malloc(sizeof *s);
  if (!s) return ENOMEM;
  *s = (struct single){*schema, *batch};
  schema->release = NULL;
  batch->release = NULL;
  *out = (struct ArrowArrayStream){single_get_schema, single_get_next, single_get_last_error, single_release, s};
  return 0;
}
