/*
 * Cuts texts into pieces for threads, or to fit a GPU. Cuts fall between texts or before a blank,
 * so they change no token. A stretch is what lies between two such places.
 */
#ifndef TM_TEXT_PIECES_H
#define TM_TEXT_PIECES_H

#include "core/base/strings.h"

TM_BEGIN_C

typedef struct TmCutter {
    TmStrings texts;
    uint32_t piece_size;    /* a piece has at most this many texts, and about as many bytes */
    uint32_t stretch_bytes; /* at least 2; a piece may be this much over its size */
    int32_t text;           /* this and the position start at 0 */
    uint32_t position;
} TmCutter;

typedef struct TmPiece {
    TmStrings texts; /* the first and the last may be parts of texts */
    int32_t first_text;
    uint32_t first_byte;
    bool has_long_stretch; /* it may have one over stretch_bytes, and then be of any size */
} TmPiece;

static inline bool tm_cutter_is_done(const TmCutter *cutter)
{
    return cutter->text == cutter->texts.count;
}

/* Allocates the piece's text starts, and leaves the bytes in place. */
TmStatus tm_cut_piece(TmScope *scope, TmCutter *cutter, TmPiece *piece);

TM_END_C

#endif
