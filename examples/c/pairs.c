/* Joins a Parquet file of cities with itself, and prints the pairs that face each other across a border.
 *
 *   make lib
 *   cc examples/c/pairs.c -Ibuild -Lbuild -lweft -Wl,-rpath,"$PWD/build" -o build/pairs
 *   build/pairs examples/cities/cities.parquet
 */
#include <stdio.h>
#include <stdlib.h>

#include "weft.h"

static void check(weft_query query, int status) {
  if (status == 0) return;
  const char *message;
  weft_last_error(query, &message);
  fprintf(stderr, "%s\n", message);
  exit(1);
}

/* Any Arrow library's stream would do as well. */
static struct ArrowArrayStream scan(const char *path) {
  struct ArrowArrayStream rows;
  weft_query query = weft_new();
  check(query, weft_scan(query, &path, 1));
  check(query, weft_result(query, &rows));
  weft_release(query); /* The stream keeps it alive. */
  return rows;
}

static void print_text(const struct ArrowArray *column, int64_t row, char end) {
  const int32_t *offsets = (const int32_t *)column->buffers[1] + column->offset + row;
  printf("%.*s%c", offsets[1] - offsets[0], (const char *)column->buffers[2] + offsets[0], end);
}

int main(int argc, char **argv) {
  if (argc != 2) return fprintf(stderr, "usage: %s cities.parquet\n", argv[0]), 2;
  struct ArrowArrayStream left = scan(argv[1]), right = scan(argv[1]), pairs;
  double reach = 0.02;

  weft_query query = weft_new();
  check(query, weft_set(query, "on", "l.country < r.country AND pow(l.lat - r.lat, 2) + pow(l.lon - r.lon, 2) < $d * $d"));
  check(query, weft_set(query, "select", "l.name, r.name AS neighbour"));
  check(query, weft_bind(query, "d", WEFT_DOUBLE, &reach, sizeof reach));
  check(query, weft_join(query, &left, &right));
  check(query, weft_result(query, &pairs));
  for (;;) {
    struct ArrowArray batch;
    check(query, pairs.get_next(&pairs, &batch));
    if (!batch.release) break;
    for (int64_t row = 0; row < batch.length; row++) {
      print_text(batch.children[0], row, '\t');
      print_text(batch.children[1], row, '\n');
    }
    batch.release(&batch);
  }
  pairs.release(&pairs);
  weft_release(query);
  return 0;
}
