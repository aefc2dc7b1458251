/*
 * A part is what one scanner has read of a source, packed so that it can leave its process or its
 * server. Terms are sorted and rows are numbered by them, so merging needs no hashing or sorting.
 *
 *   part:     format, term count, terms as one string, group count, groups, document count,
 *             documents
 *   term:     text, form count, for each form its word (empty if it is the text) and its uses
 *   document: key, time, text hash, group, cell count, mark count, cells and marks as one string
 *   cell:     twice the step from the last term, plus 1 if a count other than 1 follows
 *   mark:     twice a phrase's number, or twice a negated term's plus 1
 */
#ifndef TM_CORPUS_PART_H
#define TM_CORPUS_PART_H

#include "core/base/packing.h"
#include "core/matrix/csr.h"
#include "core/text/phrases.h"

/* Also changes with the way that texts are read, so that a shard cannot read them in another. */
#define TM_PART_FORMAT 1
#define TM_CELLS_PER_RUN (1 << 18)
/* Terms and counts have 32 bits. */
#define TM_MAX_PART_CELL_BYTES 10

typedef struct TmDocumentFacts {
    int64_t time;
    int64_t text_hash;
    int64_t group; /* its place among the groups, plus 1, or 0 for none */
} TmDocumentFacts;

/* A word that gave a term, and how often. */
typedef struct TmForms {
    TmStrings words;
    int32_t *terms;
    const int64_t *uses;
} TmForms;

/* Gives the documents' counts in runs of about TM_CELLS_PER_RUN, from the first to the last. */
typedef struct TmCountRuns {
    void *owner;
    bool (*has_term)(const void *owner, int32_t term);
    /* A row's terms may be in any order. */
    TmStatus (*take)(TmScope *scope, void *owner, int32_t first_row, TmCsr *counts);
} TmCountRuns;

/* Terms and words are in UTF-8. Terms that no row has are left out of the part. */
typedef struct TmPartContents {
    TmStrings terms;
    TmForms forms;
    TmStrings keys;
    TmStrings groups;
    const TmDocumentFacts *facts;
    TmCountRuns counts;
    const TmMarkRows *marks;
} TmPartContents;

static inline char *tm_pack_part_cell(char *next, int32_t step, float count)
{
    uint32_t whole = (uint32_t)count, follows = whole != 1;
    next = tm_pack_gap(next, (uint32_t)step * 2 + follows);
    /* Written in any case, which spares a branch. */
    return next + (tm_pack_number(next, whole) - next) * follows;
}

/* The part's bytes are one block of `scope`. */
TmStatus tm_pack_part(TmScope *scope, const TmPartContents *contents, TmString *part);

#endif
