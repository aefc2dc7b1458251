/* A csr_matrix value, and the arrays in it. */
#ifndef PG_MATRIX_VALUE_H
#define PG_MATRIX_VALUE_H

#include "core/base/strings.h"
#include "core/matrix/csr.h"

/* Makes a canonical value from rows and terms in any order. No id or term may repeat. */
Datum make_csr_matrix(TmScope *scope, const int64 *doc_ids, const TmStrings *terms,
                      const TmCsr *cells);

#endif
