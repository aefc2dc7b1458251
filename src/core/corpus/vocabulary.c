#include "core/corpus/vocabulary.h"

#include "core/base/team.h"

#define TERMS_PER_TASK 8192

TmStatus tm_vocabulary_init(TmScope *scope, TmWeightingScheme scheme, int64_t counted_docs,
                            bool is_utf8, TmVocabulary *vocabulary)
{
    *vocabulary = (TmVocabulary){.scope = scope,
                                 .scheme = scheme,
                                 .is_utf8 = is_utf8,
                                 .counted_docs = TM_MAX(counted_docs, 1)};
    TM_TRY(tm_string_set_init(scope, &vocabulary->terms));
    TM_TRY(tm_string_list_init(scope, &vocabulary->spellings));
    return tm_phrases_init(scope, &vocabulary->phrases);
}

double tm_idf_of_term(int64_t counted_docs, int32_t doc_count)
{
    int64_t docs = TM_MAX(counted_docs, 1);
    return tm_inverse_document_frequency(docs, TM_MIN(TM_MAX(doc_count, 1), docs), true);
}

TmStatus tm_vocabulary_describe(TmVocabulary *vocabulary, TmString spelling, int32_t doc_count)
{
    TmString term =
        tm_string_at(tm_string_set_strings(&vocabulary->terms), tm_described_terms(vocabulary));
    TM_TRY(TM_APPEND(vocabulary->scope, vocabulary->kinds, (uint8_t)tm_term_kind(term, spelling)));
    TM_TRY(TM_APPEND(vocabulary->scope, vocabulary->doc_counts, doc_count));
    TM_TRY(TM_APPEND(vocabulary->scope, vocabulary->idfs,
                     tm_idf_of_term(vocabulary->counted_docs, doc_count)));
    return tm_string_list_append(&vocabulary->spellings, spelling);
}

TmStatus tm_vocabulary_add(TmVocabulary *vocabulary, TmString term, TmString spelling,
                           int32_t doc_count)
{
    int32_t number;
    TM_TRY(tm_string_set_add(&vocabulary->terms, term, &number));
    if (number != tm_described_terms(vocabulary))
        return tm_fail(vocabulary->scope, TM_BAD_INPUT, "Term %d stands twice.", number);
    return tm_vocabulary_describe(vocabulary, spelling, doc_count);
}

static TmStatus describe_some(void *work, int64_t first, int64_t end)
{
    const TmVocabulary *vocabulary = work;
    for (int32_t term = (int32_t)first; term < end; term++) {
        vocabulary->kinds.items[term] =
            (uint8_t)tm_term_kind(tm_string_at(tm_string_set_strings(&vocabulary->terms), term),
                                  tm_string_at(&vocabulary->spellings.strings, term));
        vocabulary->idfs.items[term] =
            tm_idf_of_term(vocabulary->counted_docs, vocabulary->doc_counts.items[term]);
    }
    return TM_OK;
}

TmStatus tm_vocabulary_fill(TmVocabulary *vocabulary, TmStringList terms, TmStringList spellings,
                            const int32_t *doc_counts)
{
    TmScope *scope = vocabulary->scope;
    int32_t count = terms.strings.count;
    TM_TRY(tm_string_set_of_list(terms, &vocabulary->terms));
    vocabulary->spellings = spellings;
    TM_TRY(TM_RESERVE(scope, vocabulary->kinds, count + 1));
    TM_TRY(TM_RESERVE(scope, vocabulary->doc_counts, count + 1));
    TM_TRY(TM_RESERVE(scope, vocabulary->idfs, count + 1));
    vocabulary->kinds.count = vocabulary->doc_counts.count = vocabulary->idfs.count = (size_t)count;
    memcpy(vocabulary->doc_counts.items, doc_counts, sizeof *doc_counts * (size_t)count);
    return tm_run_in_ranges(scope, count / TERMS_PER_TASK, count, TERMS_PER_TASK, describe_some,
                            vocabulary);
}

TmStatus tm_vocabulary_weigh(TmScope *scope, const TmVocabulary *vocabulary, TmCsr *counts)
{
    TmWeighting weighting = tm_vocabulary_weighting(vocabulary);
    return tm_csr_weigh(scope, counts, &weighting);
}
