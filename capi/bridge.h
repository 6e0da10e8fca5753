/* What the Go files need from bridge.c, since Go can neither call nor make a C function pointer. */
#ifndef WEFT_BRIDGE_H
#define WEFT_BRIDGE_H

#include <errno.h>
#include <stdlib.h>

#define WEFT_BUILDING
#include "weft.h"

int bridge_get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out);
int bridge_get_next(struct ArrowArrayStream *stream, struct ArrowArray *out);
const char *bridge_get_last_error(struct ArrowArrayStream *stream);
void bridge_move_stream(struct ArrowArrayStream *from, struct ArrowArrayStream *to);
void bridge_release_stream(struct ArrowArrayStream *stream);
void bridge_release_schema(struct ArrowSchema *schema);
void bridge_release_array(struct ArrowArray *array);

/* Tells whether this thread has come back into the library from one of the three releases above. */
int bridge_in_release(void);

/* Makes `out` a result stream, for the Go value behind `handle`. */
void bridge_init_stream(struct ArrowArrayStream *out, uintptr_t handle);

/* Returns the handle of a result stream, or 0 for any other stream. */
uintptr_t bridge_stream_handle(struct ArrowArrayStream *stream);

/* Makes `out` an array with zeroed buffers, children and dictionary, for the Go value behind `handle`.
 * Returns room for `n_sizes` numbers that lives as long as the array, or NULL without memory. */
int64_t *bridge_init_array(struct ArrowArray *out, uintptr_t handle, int64_t n_buffers, int64_t n_children,
                           int has_dictionary, int64_t n_sizes);

/* Returns what stands for an empty buffer. Many consumers refuse NULL, and some read an offset from it. */
const void *bridge_zeros(void);

#endif
