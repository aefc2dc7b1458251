#include "postgres.h"

#include "utils/memutils.h"

#include "pg/model/spi/batch.h"
#include "pg/model/store/doc_counts.h"
#include "pg/model/store/terms.h"
#include "pg/runtime/core.h"

/* Finding a term unpacks half of its run. */
#define BYTES_PER_RUN 700

void report_missing_terms(const Model *model)
{
    report_damage(model, "Terms are missing.");
}

void require_intact(const Model *model, TmScope *scope, TmStatus status)
{
    if (status == TM_BAD_INPUT)
        report_damage(model, tm_failure(scope));
    require_ok(scope, status);
}

void start_vocabulary(const Model *model, TmScope *scope, TmVocabulary *vocabulary)
{
    require_ok(scope,
               tm_vocabulary_init(scope, model->manifest.weighting, model->manifest.counted_docs,
                                  !database_needs_conversion(), vocabulary));
}

TmTermCursor read_term_run(Rows *rows)
{
    TmString run = read_text(rows);
    return tm_open_term_run(run, allocate_for_row(rows, tm_term_cursor_room(run)));
}

static void add_term(const Model *model, TmVocabulary *vocabulary, TmString term, TmString spelling,
                     int32 doc_count)
{
    require_intact(model, vocabulary->scope,
                   tm_vocabulary_add(vocabulary, term, spelling, doc_count));
}

/* An empty spelling is the term itself. */
static void load_run_of_format_1(const Model *model, Rows *rows, TmVocabulary *vocabulary)
{
    int32 count, spelling_count, doc_count_count;
    const TmString *terms = read_texts(rows, &count),
                   *spellings = read_texts(rows, &spelling_count);
    const int32 *doc_counts = read_int32s(rows, &doc_count_count);
    if (spelling_count != count || doc_count_count != count)
        report_missing_terms(model);
    for (int32 i = 0; i < count; i++)
        add_term(model, vocabulary, terms[i], spellings[i].length > 0 ? spellings[i] : terms[i],
                 doc_counts[i]);
}

static void load_run(const Model *model, Rows *rows, const int32 *doc_counts, int32 total,
                     TmVocabulary *vocabulary)
{
    TmTermCursor run = read_term_run(rows);
    while (tm_next_term(&run)) {
        int32 term = tm_described_terms(vocabulary);
        if (doc_counts == NULL || term >= total)
            report_missing_terms(model);
        add_term(model, vocabulary, run.term, run.spelling, doc_counts[term]);
    }
    if (run.has_failed)
        report_missing_terms(model);
}

void load_vocabulary(const Model *model, TmScope *scope, TmVocabulary *vocabulary)
{
    start_vocabulary(model, scope, vocabulary);
    int32 total = 0;
    int32 *doc_counts = model->manifest.format > 1 ? load_doc_counts(model, scope, &total) : NULL;
    Rows *rows = open_rows(model,
                           psprintf("SELECT first_term_id, %s, terms, spellings, doc_counts "
                                    "FROM model._terms ORDER BY first_term_id",
                                    column_or(model, "run", "NULL")),
                           NO_VALUES);
    while (next_row(rows)) {
        if (read_int32(rows) != tm_described_terms(vocabulary))
            report_missing_terms(model);
        if (skip_null(rows))
            load_run_of_format_1(model, rows, vocabulary);
        else
            load_run(model, rows, doc_counts, total, vocabulary);
    }
    if (tm_described_terms(vocabulary) < total)
        report_missing_terms(model);
    tm_free(doc_counts);
}

void load_phrases(const Model *model, TmScope *scope, TmPhrases *phrases)
{
    require_ok(scope, tm_phrases_init(scope, phrases));
    Rows *rows = open_rows(
        model, "SELECT first_term_id, second_term_id, spelling FROM model._phrases ORDER BY rank",
        NO_VALUES);
    while (next_row(rows)) {
        TmTermPair pair;
        pair.first = read_int32(rows);
        pair.second = read_int32(rows);
        require_ok(scope, tm_phrases_add(phrases, pair, read_text(rows)));
    }
}

static TmString text_of(const TmVocabulary *vocabulary, int32 term)
{
    return tm_string_at(tm_string_set_strings(&vocabulary->terms), term);
}

/* Adds a row for some terms from `first` on, and returns where they end. */
static int32 write_run(Batch *batch, const TmVocabulary *vocabulary, int32 first, int32 limit,
                       int32 first_id, bool is_sorted)
{
    begin_row(batch);
    StringInfoData run;
    TmString previous = {0};
    int32 end = first;
    for (initStringInfo(&run); end < limit && run.len < BYTES_PER_RUN; end++) {
        TmString term = text_of(vocabulary, end);
        TmString spelling = tm_string_at(&vocabulary->spellings.strings, end);
        enlargeStringInfo(&run, (int)Min(tm_most_packed_term_bytes(term, spelling), MaxAllocSize));
        run.len = (int)(tm_pack_term(run.data + run.len, previous, term, spelling) - run.data);
        previous = term;
    }
    end_row(batch, VALUES(int32_value(first_id + first), null_value(TEXTARRAYOID),
                          null_value(TEXTARRAYOID), null_value(INT4ARRAYOID),
                          only_if(is_sorted, bytes_value(to_utf8(text_of(vocabulary, first)))),
                          text_value((TmString){run.data, run.len})));
    return end;
}

static void write_terms(const Model *model, const TmVocabulary *vocabulary, int32 first_id,
                        int32 sorted_count, Batch *unsorted)
{
    int32 count = tm_described_terms(vocabulary);
    for (int32 term = sorted_count; term < count; term++)
        ADD_ROW(unsorted, text_value(text_of(vocabulary, term)), int32_value(first_id + term));
    close_batch(unsorted);

    Batch *runs = open_insert(model, "_terms");
    for (int32 term = 0; term < count;)
        term = write_run(runs, vocabulary, term, term < sorted_count ? sorted_count : count,
                         first_id, term < sorted_count);
    close_batch(runs);
}

void store_new_terms(const Model *model, const TmVocabulary *added, int32 first_id)
{
    write_terms(model, added, first_id, 0, open_insert(model, "_unsorted_terms"));
}

/* How many of the first terms rise by their bytes in UTF-8. Those of a build all do. */
static int32 count_sorted(const TmVocabulary *vocabulary)
{
    TmScope *scratch = child_scope(vocabulary->scope);
    TmStrings texts = strings_in_utf8(scratch, tm_string_set_strings(&vocabulary->terms));
    int32 limit = tm_described_terms(vocabulary), count = Min(limit, 1);
    while (count < limit &&
           tm_string_compare(tm_string_at(&texts, count - 1), tm_string_at(&texts, count)) < 0)
        count++;
    tm_scope_destroy(scratch);
    return count;
}

void replace_terms(const Model *model, const TmVocabulary *vocabulary)
{
    int32 count = tm_described_terms(vocabulary), sorted_count = count_sorted(vocabulary);
    run_sql(model, "DELETE FROM model._terms; DELETE FROM model._unsorted_terms", NO_VALUES);
    write_terms(model, vocabulary, 0, sorted_count,
                open_refill(model, "_unsorted_terms", count - sorted_count));
    replace_doc_counts(model, vocabulary->doc_counts.items, count);
}

void replace_phrases(const Model *model, const TmPhrases *phrases)
{
    run_sql(model, "DELETE FROM model._phrases", NO_VALUES);
    Batch *batch = open_refill(model, "_phrases", tm_phrase_count(phrases));
    for (int32 i = 0; i < tm_phrase_count(phrases); i++) {
        TmTermPair pair = tm_phrase_terms(phrases, i);
        ADD_ROW(batch, int32_value(i + 1), int32_value(pair.first), int32_value(pair.second),
                text_value(tm_phrase_spelling(phrases, i)));
    }
    close_batch(batch);
}

Value ranking_value(const TmVocabulary *vocabulary, const TmRanking *ranking)
{
    TextArray spellings = text_array_start();
    for (int32 i = 0; i < ranking->count; i++)
        text_array_append(&spellings, tm_term_spelling(vocabulary, ranking->terms[i]));
    return texts_value(&spellings);
}
