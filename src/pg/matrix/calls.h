/* What the SQL functions on matrices share: checking arguments and returning rows. */
#ifndef PG_MATRIX_CALLS_H
#define PG_MATRIX_CALLS_H

#include "fmgr.h"

__attribute__((noreturn)) void refuse_null_argument(const char *name);
/* An argument that must not be NULL, of a function that cannot be strict. */
Datum required_argument(FunctionCallInfo fcinfo, int number, const char *name);
int32 integer_argument(FunctionCallInfo fcinfo, int number, const char *name, int32 least,
                       int32 most);
/* A number in (0, 1]. */
double fraction_argument(FunctionCallInfo fcinfo, int number, const char *name);

/* Does a function's work in a memory context that outlives its rows, and returns a cursor. */
typedef void *(*OpenRows)(FunctionCallInfo fcinfo);
/* Sets the next row's columns, and the flags of those that are NULL. False after the last. */
typedef bool (*NextRow)(void *cursor, Datum *columns, bool *nulls);

/* Returns one row per call, and none if the first argument, the matrix, is NULL. */
Datum stream_rows(FunctionCallInfo fcinfo, OpenRows open_rows, NextRow next_row);
Datum single_row(FunctionCallInfo fcinfo, Datum *columns);

/* Copies in steps that a cancel can end. Where the two overlap, `to` must come first. */
void move_bytes(void *to, const void *from, size_t count);
/* A one-dimensional array of `count` integers or reals of `size` bytes each. */
Datum array_of_numbers(const void *numbers, int64 count, size_t size, Oid type);

#endif
