/*
 * A model's vocabulary, read a term at a time.
 *
 * Nothing here trims the cache, so a caller may hold its pieces across these calls. Once the cache
 * is well over its budget, what is read is not kept.
 */
#ifndef PG_MODEL_CACHE_TERMS_H
#define PG_MODEL_CACHE_TERMS_H

#include "core/base/cache.h"
#include "core/corpus/vocabulary.h"
#include "pg/model/model.h"

typedef struct StoredTerms StoredTerms;

/*
 * For one statement or batch, in the current memory context and in a child of the cache's scope.
 * Use it and close it in the subtransaction that opened it. A model of format 1 is loaded whole.
 */
StoredTerms *open_terms(const Model *model, TmCache *cache);
/* The same for a vocabulary that is in memory, and is all of the model's. */
StoredTerms *open_whole_terms(const Model *model, const TmVocabulary *vocabulary);
void close_terms(StoredTerms *terms);

const Model *model_of_terms(const StoredTerms *terms);
/* NULL unless it is in memory. */
const TmVocabulary *whole_vocabulary(const StoredTerms *terms);
/*
 * The same for a caller that would else look up `count` terms. It is loaded once all such lookups
 * take as long as that, if it fits easily.
 */
const TmVocabulary *vocabulary_for_lookups(StoredTerms *terms, int64 count);

/* Term ids are below this. */
int32 stored_term_count(const StoredTerms *terms);
/* The term's id, or -1. */
int32 find_term(StoredTerms *terms, TmString text);

typedef struct StoredTerm {
    TmString text;
    TmString spelling;
} StoredTerm;

/* It holds until the next term is read or found, or the cache is trimmed. */
StoredTerm read_term(StoredTerms *terms, int32 term);
int32 term_doc_count(StoredTerms *terms, int32 term);
double idf_of_doc_count(StoredTerms *terms, int32 doc_count);

/* What a term's count is multiplied by: its idf, or 1 if the model weighs by tf. */
double term_factor(StoredTerms *terms, int32 term);
/* Both turn counts into unit vectors in place, bit for bit as tm_vocabulary_weigh does. */
void weigh_term_row(StoredTerms *terms, const int32 *indices, float *values, int32 length);
void weigh_term_rows(StoredTerms *terms, TmCsr *counts);

/* Stores the terms of `added`, which the model lacks, under the next ids. */
void append_terms(StoredTerms *terms, const TmVocabulary *added);
/* Lets a reader weigh such terms under those ids, until the next call. */
void suppose_terms(StoredTerms *terms, const TmVocabulary *unknown);

#endif
