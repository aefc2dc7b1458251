/*
 * Reading a model's table through one of its B-trees, without SQL. A seek takes about two
 * microseconds, where a statement takes a hundred.
 */
#ifndef PG_MODEL_SPI_SEEK_H
#define PG_MODEL_SPI_SEEK_H

#include "pg/model/spi/sql.h"

typedef struct Seeker Seeker;

/*
 * `keys` names the first columns of an index, and `columns` those to read, both with commas. It
 * sees what a statement would now, and none of the writes that follow. Close it before the
 * transaction ends.
 */
Seeker *open_seeker(const Model *model, const char *table, const char *keys, const char *columns);
void close_seeker(Seeker *seeker);

/* Each of these begins anew. The values are for the first of the keys, or for all. */
void seek_equal(Seeker *seeker, Values keys);
/* The last value is a lower bound, and the rows rise from it. */
void seek_from(Seeker *seeker, Values keys);
/* The same up to a bound, which saves going through the rest of the index's page. */
void seek_between(Seeker *seeker, Values keys, Value upper_bound);
/* The last value is an upper bound, and the rows fall from it. */
void seek_down_from(Seeker *seeker, Values keys);
/* As seek_equal for a first key of type int, but quicker where the numbers rise in small steps. */
void seek_number(Seeker *seeker, int32 number);

/* The next row, for the functions that read columns, or NULL. It holds until the next call. */
Rows *next_sought(Seeker *seeker);
/* The whole of the first row, with its place, or NULL. */
HeapTuple copy_sought(Seeker *seeker);

#endif
