#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "core/matrix/weights.h"
#include "pg/model/cache/terms.h"
#include "pg/model/spi/seek.h"
#include "pg/model/store/doc_counts.h"
#include "pg/model/store/terms.h"
#include "pg/runtime/core.h"

#define REMEMBERED_IDFS 1024
#define BYTES_PER_LOADED_TERM 256 /* even for long ones */

typedef enum Path {
    RUN_BY_ID,
    RUN_BY_TEXT,
    UNSORTED_TERM,
    COUNT_BLOCK,
    PATHS
} Path;

/* The table, keys and columns of each. */
static const char *const paths[PATHS][3] = {
    [RUN_BY_ID] = {"_terms", "first_term_id", "first_term_id, run"},
    [RUN_BY_TEXT] = {"_terms", "first_term", "first_term_id, run"},
    [UNSORTED_TERM] = {"_unsorted_terms", "term", "term_id"},
    [COUNT_BLOCK] = {"_doc_counts", "block", DOC_COUNT_COLUMNS}};

typedef struct CachedTerm {
    uint32 text_length;
    uint32 spelling_length;
    char bytes[];
} CachedTerm;

typedef struct Idf {
    int32 doc_count;
    double idf; /* 0 until it is known */
} Idf;

struct StoredTerms {
    const Model *model;
    MemoryContext context;
    TmScope *scope;
    TmCache *cache;
    const TmVocabulary *whole;
    int64 lookups;
    TmVocabulary copy; /* loaded once those are many */
    int32 count;
    TM_LIST(int32) supposed; /* the counts of documents of the terms after those */
    Seeker *seekers[PATHS];  /* opened at their first use */
    DocCountBlock *last_read;
    TM_LIST(double) weights; /* of the row at hand */
    Idf idfs[REMEMBERED_IDFS];
};

static Seeker *seeker_for(StoredTerms *terms, Path path)
{
    if (terms->seekers[path] == NULL) {
        MemoryContext caller = MemoryContextSwitchTo(terms->context);
        terms->seekers[path] =
            open_seeker(terms->model, paths[path][0], paths[path][1], paths[path][2]);
        MemoryContextSwitchTo(caller);
    }
    return terms->seekers[path];
}

static void close_seekers(StoredTerms *terms)
{
    for (Path path = 0; path < PATHS; path++) {
        if (terms->seekers[path] != NULL)
            close_seeker(terms->seekers[path]);
        terms->seekers[path] = NULL;
    }
}

/* The row with the greatest key up to this one, or NULL. */
static Rows *row_up_to(StoredTerms *terms, Path path, Value key)
{
    Seeker *seeker = seeker_for(terms, path);
    seek_down_from(seeker, VALUES(key));
    return next_sought(seeker);
}

static StoredTerms *new_terms(const Model *model, TmScope *parent)
{
    MemoryContext context =
        AllocSetContextCreate(CurrentMemoryContext, "textmine terms", ALLOCSET_SMALL_SIZES);
    StoredTerms *terms = MemoryContextAllocZero(context, sizeof *terms);
    terms->model = model;
    terms->context = context;
    terms->scope = child_scope(parent);
    return terms;
}

/* False if the rows are those of format 1, which a model keeps while it waits for a rebuild. */
static bool count_terms(StoredTerms *terms)
{
    Rows *row = row_up_to(terms, COUNT_BLOCK, int32_value(PG_INT32_MAX));
    if (row != NULL) {
        read_doc_count_block(terms->model, row, terms->last_read);
        terms->count = end_of_block(terms->last_read);
    }
    row = row_up_to(terms, RUN_BY_ID, int32_value(PG_INT32_MAX));
    if (terms->count == 0)
        return row == NULL;
    if (row == NULL)
        report_missing_terms(terms->model);
    int64 end = read_int32(row);
    for (TmTermCursor run = read_term_run(row); tm_next_term(&run);)
        end++;
    if (end != terms->count)
        report_missing_terms(terms->model);
    return true;
}

StoredTerms *open_terms(const Model *model, TmCache *cache)
{
    StoredTerms *terms = new_terms(model, cache->scope);
    terms->cache = cache;
    terms->last_read = MemoryContextAlloc(terms->context, LARGEST_DOC_COUNT_BLOCK);
    terms->last_read->number = -1;
    if (model->manifest.format > 1 && count_terms(terms))
        return terms;
    TmVocabulary *whole = MemoryContextAlloc(terms->context, sizeof *whole);
    load_vocabulary(model, terms->scope, whole);
    terms->whole = whole;
    terms->count = tm_described_terms(whole);
    return terms;
}

StoredTerms *open_whole_terms(const Model *model, const TmVocabulary *vocabulary)
{
    StoredTerms *terms = new_terms(model, vocabulary->scope);
    terms->whole = vocabulary;
    terms->count = tm_described_terms(vocabulary);
    return terms;
}

void close_terms(StoredTerms *terms)
{
    close_seekers(terms);
    tm_scope_destroy(terms->scope);
    MemoryContextDelete(terms->context);
}

const Model *model_of_terms(const StoredTerms *terms)
{
    return terms->model;
}

const TmVocabulary *whole_vocabulary(const StoredTerms *terms)
{
    return terms->whole;
}

const TmVocabulary *vocabulary_for_lookups(StoredTerms *terms, int64 count)
{
    if (terms->whole != NULL)
        return terms->whole;
    terms->lookups += count;
    if (terms->lookups < terms->count ||
        (size_t)terms->count * BYTES_PER_LOADED_TERM > terms->cache->budget / 4)
        return NULL;
    if (terms->copy.scope == NULL || tm_described_terms(&terms->copy) != terms->count)
        load_vocabulary(terms->model, terms->scope, &terms->copy);
    if (tm_described_terms(&terms->copy) != terms->count)
        report_missing_terms(terms->model);
    return &terms->copy;
}

int32 stored_term_count(const StoredTerms *terms)
{
    return terms->count;
}

static int32 require_term(const StoredTerms *terms, int64 term)
{
    if (term < 0 || term >= terms->count)
        report_missing_terms(terms->model);
    return (int32)term;
}

static StoredTerm seek_term(StoredTerms *terms, int32 term)
{
    Rows *row = row_up_to(terms, RUN_BY_ID, int32_value(term));
    if (row == NULL)
        report_missing_terms(terms->model);
    int64 next = read_int32(row);
    for (TmTermCursor run = read_term_run(row); tm_next_term(&run);)
        if (next++ == term)
            return (StoredTerm){run.term, run.spelling};
    report_missing_terms(terms->model);
}

StoredTerm read_term(StoredTerms *terms, int32 term)
{
    require_term(terms, term);
    if (terms->whole != NULL)
        return (StoredTerm){tm_string_at(tm_string_set_strings(&terms->whole->terms), term),
                            tm_string_at(&terms->whole->spellings.strings, term)};
    CachedTerm *cached = tm_cache_find(terms->cache, TM_CACHED_TERMS, term);
    if (cached != NULL)
        return (StoredTerm){{cached->bytes, cached->text_length},
                            {cached->bytes + cached->text_length, cached->spelling_length}};
    StoredTerm read = seek_term(terms, term);
    if (!tm_cache_has_room(terms->cache))
        return read;
    require_ok(terms->scope,
               tm_cache_add(terms->cache, TM_CACHED_TERMS, term,
                            sizeof *cached + read.text.length + read.spelling.length, &cached));
    *cached = (CachedTerm){(uint32)read.text.length, (uint32)read.spelling.length};
    memcpy(cached->bytes, read.text.bytes, read.text.length);
    memcpy(cached->bytes + read.text.length, read.spelling.bytes, read.spelling.length);
    return read;
}

static int32 find_sorted_term(StoredTerms *terms, TmString text)
{
    TmString key = to_utf8(text);
    Rows *row = row_up_to(terms, RUN_BY_TEXT, bytes_value(key));
    int64 next = row != NULL ? read_int32(row) : 0;
    TmTermCursor run = row != NULL ? read_term_run(row) : tm_open_term_run(string_of(""), NULL);
    for (; tm_next_term(&run); next++)
        if (run.term.length == text.length && memcmp(run.term.bytes, text.bytes, text.length) == 0)
            return require_term(terms, next);
    /* If the next run were lost, its terms would pass for new ones. */
    if (next < terms->count &&
        (row == NULL || run.has_failed || tm_string_compare(to_utf8(run.term), key) < 0))
        seek_term(terms, require_term(terms, next));
    return -1;
}

static int32 find_unsorted_term(StoredTerms *terms, TmString text)
{
    Seeker *seeker = seeker_for(terms, UNSORTED_TERM);
    seek_equal(seeker, VALUES(text_value(text)));
    Rows *row = next_sought(seeker);
    return row != NULL ? require_term(terms, read_int32(row)) : -1;
}

int32 find_term(StoredTerms *terms, TmString text)
{
    if (terms->whole != NULL)
        return tm_string_set_find(&terms->whole->terms, text);
    MemoryContext keys =
        AllocSetContextCreate(terms->context, "textmine term", ALLOCSET_SMALL_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(keys);
    int32 term = find_sorted_term(terms, text);
    if (term < 0)
        term = find_unsorted_term(terms, text);
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(keys);
    return term;
}

static const DocCountBlock *fetch_block(StoredTerms *terms, int32 number)
{
    DocCountBlock *block = terms->last_read, *copy;
    if (block->number != number) {
        Seeker *seeker = seeker_for(terms, COUNT_BLOCK);
        seek_equal(seeker, VALUES(int32_value(number)));
        Rows *row = next_sought(seeker);
        if (row == NULL)
            report_missing_terms(terms->model);
        read_doc_count_block(terms->model, row, block);
    }
    if (tm_cache_has_room(terms->cache)) {
        require_ok(terms->scope, tm_cache_add(terms->cache, TM_CACHED_TERM_WEIGHTS, number,
                                              bytes_of_block(block), &copy));
        memcpy(copy, block, bytes_of_block(block));
    }
    return block;
}

int32 term_doc_count(StoredTerms *terms, int32 term)
{
    if (unlikely(term >= terms->count) && (size_t)(term - terms->count) < terms->supposed.count)
        return terms->supposed.items[term - terms->count];
    require_term(terms, term);
    if (terms->whole != NULL)
        return terms->whole->doc_counts.items[term];
    int32 number = term / TERMS_PER_BLOCK, place = term % TERMS_PER_BLOCK;
    const DocCountBlock *block = tm_cache_find(terms->cache, TM_CACHED_TERM_WEIGHTS, number);
    if (unlikely(block == NULL))
        block = fetch_block(terms, number);
    if (unlikely(place >= block->length))
        report_missing_terms(terms->model);
    return doc_count_in(block, place);
}

double idf_of_doc_count(StoredTerms *terms, int32 doc_count)
{
    Idf *known = &terms->idfs[(uint32)doc_count % REMEMBERED_IDFS];
    if (known->doc_count != doc_count || known->idf == 0)
        *known = (Idf){doc_count, tm_idf_of_term(terms->model->manifest.counted_docs, doc_count)};
    return known->idf;
}

double term_factor(StoredTerms *terms, int32 term)
{
    if (terms->model->manifest.weighting == TM_TF)
        return 1;
    return idf_of_doc_count(terms, term_doc_count(terms, term));
}

void weigh_term_row(StoredTerms *terms, const int32 *indices, float *values, int32 length)
{
    require_ok(terms->scope, TM_RESERVE(terms->scope, terms->weights, length));
    for (int32 i = 0; i < length; i++)
        terms->weights.items[i] = term_factor(terms, indices[i]);
    tm_weigh_unit_row(terms->weights.items, values, length,
                      terms->model->manifest.weighting == TM_LOG_TFIDF);
}

void weigh_term_rows(StoredTerms *terms, TmCsr *counts)
{
    if (terms->whole != NULL) {
        require_ok(terms->scope, tm_vocabulary_weigh(terms->scope, terms->whole, counts));
        return;
    }
    for (int32 i = 0; i < counts->rows; i++) {
        CHECK_FOR_INTERRUPTS();
        TmRow row = tm_csr_row(counts, i);
        weigh_term_row(terms, row.indices, counts->values + counts->starts[i], row.length);
    }
}

void append_terms(StoredTerms *terms, const TmVocabulary *added)
{
    int32 count = tm_described_terms(added), block = terms->count / TERMS_PER_BLOCK, *doc_counts;
    if (count == 0)
        return;
    if (terms->whole != NULL || count > MOST_TERMS - terms->count)
        report_missing_terms(terms->model);

    /* The last block is written anew. */
    int32 kept = terms->count % TERMS_PER_BLOCK;
    require_ok(terms->scope, TM_NEW(terms->scope, doc_counts, (size_t)kept + count));
    for (int32 i = 0; i < kept; i++)
        doc_counts[i] = term_doc_count(terms, terms->count - kept + i);
    memcpy(doc_counts + kept, added->doc_counts.items, sizeof *doc_counts * count);
    close_seekers(terms);
    store_new_terms(terms->model, added, terms->count);
    store_doc_counts_from(terms->model, block, doc_counts, kept + count);
    tm_free(doc_counts);
    tm_cache_forget(terms->cache, TM_CACHED_TERM_WEIGHTS, block);
    terms->last_read->number = -1;
    terms->count += count;
}

void suppose_terms(StoredTerms *terms, const TmVocabulary *unknown)
{
    terms->supposed.count = 0;
    for (size_t i = 0; i < unknown->doc_counts.count; i++)
        require_ok(terms->scope,
                   TM_APPEND(terms->scope, terms->supposed, unknown->doc_counts.items[i]));
}
