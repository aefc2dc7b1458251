/*
 * Makes one corpus of parts. It is the same however the rows were shared among them: terms are
 * numbered by their bytes, and documents by their keys. A part that is not sound is TM_BAD_INPUT.
 */
#ifndef TM_CORPUS_MERGE_H
#define TM_CORPUS_MERGE_H

#include "core/corpus/part.h"

typedef struct TmMerge TmMerge;

/* In UTF-8. A term's spelling is its commonest word. */
typedef struct TmMergedTerms {
    TmStringList terms;
    TmStringList spellings;
} TmMergedTerms;

/* Keys are not checked for repeats, which then stand side by side. */
typedef struct TmMergedDocuments {
    TmStringList keys;
    TmStringList groups; /* of all parts, so they may repeat */
    TmDocumentFacts *facts;
    TmCsr counts;
    TmMarkRows marks;
} TmMergedDocuments;

/* Without bytes for none. */
static inline TmString tm_group_name(const TmStringList *groups, int64_t group)
{
    return group > 0 ? tm_string_at(&groups->strings, (int32_t)group - 1) : (TmString){0};
}

/* The terms are in `lasting`. The parts must stay until the documents are merged. */
TmStatus tm_merge_terms(TmScope *lasting, TmScope *scope, const TmString *parts, size_t count,
                        TmMerge **created, TmMergedTerms *merged);
/* A term's number, or -1. */
int32_t tm_find_merged_term(const TmMergedTerms *merged, TmString term);

/*
 * `phrases` has the new number of each of `phrase_count`, rising, or -1. The counts and the marks
 * are in `lasting`, and the rest is in the merge's scope.
 */
TmStatus tm_merge_documents(TmScope *lasting, const TmMerge *merge, const int32_t *phrases,
                            int32_t phrase_count, TmMergedDocuments *merged);

/*
 * The same in two steps, for a caller who has a place for the counts' indices and values. The first
 * leaves those and the marks packed, in `scope`.
 */
typedef struct TmPackedDocuments TmPackedDocuments;
TmStatus tm_list_documents(TmScope *lasting, TmScope *scope, const TmMerge *merge,
                           TmMergedDocuments *merged, TmPackedDocuments **packed);
TmStatus tm_unpack_documents(TmPackedDocuments *packed, const TmCsr *counts);

#endif
