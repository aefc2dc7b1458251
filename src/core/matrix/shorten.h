/* Cutting rows down to their greatest values. */
#ifndef TM_MATRIX_SHORTEN_H
#define TM_MATRIX_SHORTEN_H

#include "core/matrix/csr.h"

/* A copy with at most `length` cells in a row. Of equal values the first stay. */
TmStatus tm_csr_shorten(TmScope *scope, const TmCsr *whole, int32_t length, TmCsr *shortened);

#endif
