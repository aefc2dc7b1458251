/* A csr_matrix value, and the arrays in it. */
#ifndef PG_MATRIX_VALUE_H
#define PG_MATRIX_VALUE_H

#include "utils/builtins.h"

#include "core/corpus/count_parts.h"
#include "core/matrix/assembly.h"

/* Of the stored, text and binary forms alike. */
#define CSR_MATRIX_VERSION 1

/* Makes a canonical value from rows and terms in any order. No id or term may repeat. */
Datum make_csr_matrix(TmScope *scope, const int64 *doc_ids, const TmStrings *terms,
                      const TmCsr *cells);
/* The same of merged parts that repeat no id. */
Datum merged_csr_matrix(TmScope *scope, const TmMergedCounts *merged);
/* With TM_KEEP_REPEATS the result is fit only for open_partial_matrix. */
Datum assemble_csr_matrix(const TmBuilder *builder, TmRepeats repeats);

/* Checks a value and points into it. Only a copy may be changed. */
TmMatrix open_csr_matrix(Datum value);
TmMatrix copy_csr_matrix(Datum value);
/* Makes a copy a value again, in place. It may have lost cells and terms, but no documents. */
Datum repack_csr_matrix(const TmMatrix *copy);
/* For what a part of the same aggregate has just assembled, which needs no check. */
TmMatrix open_partial_matrix(Datum value);
/* Fetches only the head of a stored value. */
TmShape csr_matrix_shape(Datum value);

/* Refuses a matrix that would not fit a value in the named form. */
void require_value_size(uint64 bytes, const char *form);

static inline Datum term_datum(const TmMatrix *matrix, int32 column)
{
    TmString term = tm_string_at(&matrix->terms, column);
    return PointerGetDatum(cstring_to_text_with_len(term.bytes, (int)term.length));
}

#endif
