/* A model's terms: their weights, how people spell them, and which of them form phrases. */
#ifndef TM_CORPUS_VOCABULARY_H
#define TM_CORPUS_VOCABULARY_H

#include "core/matrix/weights.h"
#include "core/text/phrases.h"
#include "core/text/term_kinds.h"

typedef enum TmWeightingScheme {
    TM_LOG_TFIDF,
    TM_TFIDF,
    TM_TF,
} TmWeightingScheme;

/* A term is added to `terms` and then described, so the other lists may lag behind that set. */
typedef struct TmVocabulary {
    TmScope *scope;
    TmWeightingScheme scheme;
    bool is_utf8;         /* else each byte is taken for a character */
    int64_t counted_docs; /* the documents that doc_counts are out of */
    TmStringSet terms;
    TmStringList spellings;
    TM_LIST(uint8_t) kinds;
    TM_LIST(int32_t) doc_counts;
    TM_LIST(double) idfs; /* inverse document frequencies */
    TmPhrases phrases;
} TmVocabulary;

TmStatus tm_vocabulary_init(TmScope *scope, TmWeightingScheme scheme, int64_t counted_docs,
                            bool is_utf8, TmVocabulary *vocabulary);

static inline int32_t tm_described_terms(const TmVocabulary *vocabulary)
{
    return vocabulary->spellings.strings.count;
}

static inline TmString tm_term_spelling(const TmVocabulary *vocabulary, int32_t term)
{
    TmString spelling = tm_string_at(&vocabulary->spellings.strings, term);
    return tm_after(spelling, tm_starts_with(spelling, TM_CODE_SIGN));
}

static inline TmTermKind tm_kind_of_term(const TmVocabulary *vocabulary, int32_t term)
{
    return (TmTermKind)vocabulary->kinds.items[term];
}

/*
 * The number of a compound's word, or -1. A compound is given its word's count of documents, or the
 * one number that a text does not share with another would outweigh all that it does.
 */
static inline int32_t tm_base_of_term(const TmStringSet *terms, int32_t term)
{
    TmString base = tm_base_term(tm_string_at(tm_string_set_strings(terms), term));
    return base.length > 0 ? tm_string_set_find(terms, base) : -1;
}

/* One that no counted document has weighs as much as the rarest. */
double tm_idf_of_term(int64_t counted_docs, int32_t doc_count);

/* Describes the next term. */
TmStatus tm_vocabulary_describe(TmVocabulary *vocabulary, TmString spelling, int32_t doc_count);
/* Adds and describes a term. TM_BAD_INPUT if it is there already. */
TmStatus tm_vocabulary_add(TmVocabulary *vocabulary, TmString term, TmString spelling,
                           int32_t doc_count);
/* The same for all terms of an empty one, which takes the lists over. They must be in its scope. */
TmStatus tm_vocabulary_fill(TmVocabulary *vocabulary, TmStringList terms, TmStringList spellings,
                            const int32_t *doc_counts);

static inline TmWeighting tm_vocabulary_weighting(const TmVocabulary *vocabulary)
{
    return (TmWeighting){vocabulary->scheme == TM_TF ? NULL : vocabulary->idfs.items,
                         vocabulary->scheme == TM_LOG_TFIDF, .unit_length = true};
}

/* Turns rows of counts into unit vectors, in place. */
TmStatus tm_vocabulary_weigh(TmScope *scope, const TmVocabulary *vocabulary, TmCsr *counts);

#endif
