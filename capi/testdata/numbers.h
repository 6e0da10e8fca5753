/* A host's stream of one int64 column, x, which counts up from 0. It notes how it is used. */
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "weft.h"

struct numbers {
  int64_t batches, rows; /* rows in each batch; a negative count of batches never ends */
  int64_t fail_at;       /* the batch, from 1, in place of which it fails */
  int64_t block_at;      /* the batch, from 1, before which it waits for `resume` */
  int64_t short_by;      /* rows that the column lacks */
  const char *format;    /* of the column, if not int64 */
  weft_query owned;      /* a query to release with the stream */

  atomic_int given, live_batches, inside, overlapped, released;
  int blocked, resume, gone; /* flags */
};

static pthread_mutex_t flag_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t flag_changed = PTHREAD_COND_INITIALIZER;

static void raise_flag(int *flag) {
  pthread_mutex_lock(&flag_lock);
  *flag = 1;
  pthread_cond_broadcast(&flag_changed);
  pthread_mutex_unlock(&flag_lock);
}

static void await_flag(int *flag) {
  pthread_mutex_lock(&flag_lock);
  while (!*flag) pthread_cond_wait(&flag_changed, &flag_lock);
  pthread_mutex_unlock(&flag_lock);
}

struct schema_block {
  struct ArrowSchema column, *children[1];
};

static void release_schema(struct ArrowSchema *schema) {
  free(schema->private_data);
  schema->release = NULL;
}

static int numbers_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
  struct numbers *n = stream->private_data;
  struct schema_block *b = malloc(sizeof *b);
  b->column = (struct ArrowSchema){.format = n->format ? n->format : "l", .name = "x", .release = release_schema};
  b->children[0] = &b->column;
  *out = (struct ArrowSchema){
      .format = "+s", .n_children = 1, .children = b->children, .release = release_schema, .private_data = b};
  return 0;
}

struct batch_block {
  struct numbers *source;
  struct ArrowArray column, *children[1];
  const void *buffers[2];
  int64_t values[];
};

static void release_batch(struct ArrowArray *array) {
  struct batch_block *b = array->private_data;
  array->release = NULL;
  if (!b) return;
  b->source->live_batches--;
  free(b);
}

static void fill_batch(struct numbers *n, int64_t first, struct ArrowArray *out) {
  struct batch_block *b = malloc(sizeof *b + n->rows * sizeof(int64_t));
  for (int64_t i = 0; i < n->rows; i++) b->values[i] = first + i;
  b->source = n;
  b->buffers[0] = NULL;
  b->buffers[1] = b->values;
  b->column = (struct ArrowArray){
      .length = n->rows - n->short_by, .null_count = -1, .n_buffers = 2, .buffers = b->buffers, .release = release_batch};
  b->children[0] = &b->column;
  *out = (struct ArrowArray){.length = n->rows, .n_buffers = 1, .buffers = b->buffers, .n_children = 1,
                             .children = b->children, .release = release_batch, .private_data = b};
  n->live_batches++;
}

static int numbers_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
  struct numbers *n = stream->private_data;
  if (n->inside++) n->overlapped = 1;
  int number = ++n->given;
  if (number == n->block_at) {
    raise_flag(&n->blocked);
    await_flag(&n->resume);
  }
  out->release = NULL;
  if (number != n->fail_at && (n->batches < 0 || number <= n->batches)) fill_batch(n, (number - 1) * n->rows, out);
  n->inside--;
  return number == n->fail_at ? EIO : 0;
}

static const char *numbers_error(struct ArrowArrayStream *stream) {
  (void)stream;
  return "the cable is cut";
}

static void numbers_release(struct ArrowArrayStream *stream) {
  struct numbers *n = stream->private_data;
  if (n->inside) n->overlapped = 1;
  stream->release = NULL;
  weft_release(n->owned);
  n->released++;
  raise_flag(&n->gone);
}

static struct ArrowArrayStream stream_of(struct numbers *n) {
  return (struct ArrowArrayStream){numbers_schema, numbers_next, numbers_error, numbers_release, n};
}
