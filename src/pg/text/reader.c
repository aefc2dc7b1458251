#include "postgres.h"

#include "miscadmin.h"

#include "pg/runtime/core.h"
#include "pg/runtime/routing.h"
#include "pg/text/cleaner.h"
#include "pg/text/guesser.h"
#include "pg/text/lexicon.h"
#include "pg/text/phrases.h"
#include "pg/text/reader.h"

/* The rows that the caller has not had yet. Their terms are in no order. */
typedef struct Rows {
    TM_LIST(int64) starts;
    TM_LIST(int32) terms;
    TM_LIST(float) counts; /* as many as terms */
} Rows;

typedef struct Cell {
    int32 term;
    uint32 count;
} Cell;

struct Reader {
    TmScope *scope;
    ReadingRules rules;
    TmStringSet *terms;
    Cleaner *cleaner;
    Lexicon *lexicon;
    size_t batch_bytes;
    bool counts_uses;
    TM_LIST(Cell) cells; /* of the text at hand */
    /* For each term, one past its latest cell, where cells are numbered on from text to text. */
    TM_LIST(uint32) cell_ends;
    uint32 numbered_cells;
    Rows rows;
};

typedef struct Batch {
    int32 text_count;
    TmCounts counts;
    int32 *known_as;  /* each spelling's number in the lexicon */
    uint8 *languages; /* of each text */
    int32 *terms;     /* as in a Meaning, by language and then spelling */
} Batch;

Reader *reader_create(TmScope *scope, const ReadingRules *rules, TmStringSet *terms)
{
    Reader *reader = palloc0(sizeof *reader);
    reader->scope = scope;
    reader->rules = *rules;
    reader->terms = terms;
    reader->cleaner = cleaner_create(scope, rules);
    reader->lexicon = lexicon_create(scope, rules->languages, rules->stop_words, terms);
    reader->batch_bytes = text_batch_bytes();
    reader->counts_uses = true;
    return reader;
}

void reader_forgo_spellings(Reader *reader)
{
    reader->counts_uses = false;
    lexicon_forgo_forms(reader->lexicon);
}

static size_t start_of_language(const Batch *batch, int language)
{
    return (size_t)language * batch->counts.spellings.count;
}

static Meaning meaning_of(Reader *reader, const Batch *batch, int32 spelling, int language)
{
    return lexicon_meaning(reader->lexicon, batch->known_as[spelling], language);
}

static int language_of_text(const Reader *reader, const Batch *batch, int32 text)
{
    const TmCounts *counts = &batch->counts;
    int64 totals[MAX_LANGUAGES] = {0};
    for (uint32 cell = counts->text_starts[text]; cell < counts->text_starts[text + 1]; cell++)
        lexicon_weigh(reader->lexicon, batch->known_as[counts->cell_spellings[cell]],
                      counts->cell_counts[cell], totals);
    return likeliest_language(totals, list_length(reader->rules.languages));
}

/* A spelling is read only in the languages of the texts that have it, so no term goes unused. */
static void read_text_in_its_language(Reader *reader, Batch *batch, int32 text)
{
    const TmCounts *counts = &batch->counts;
    int language = batch->languages[text] = language_of_text(reader, batch, text);
    int32 *terms = batch->terms + start_of_language(batch, language);
    for (uint32 cell = counts->text_starts[text]; cell < counts->text_starts[text + 1]; cell++) {
        int32 spelling = counts->cell_spellings[cell];
        if (terms[spelling] == NOT_READ_YET)
            terms[spelling] = meaning_of(reader, batch, spelling, language).term;
    }
}

static void read_spellings(Reader *reader, Batch *batch)
{
    int languages = list_length(reader->rules.languages);
    if (languages == 1) {
        lexicon_read(reader->lexicon, batch->known_as, batch->counts.spellings.count, 0);
        for (int32 spelling = 0; spelling < batch->counts.spellings.count; spelling++)
            batch->terms[spelling] = meaning_of(reader, batch, spelling, 0).term;
        return;
    }
    for (size_t i = 0; i < start_of_language(batch, languages); i++)
        batch->terms[i] = NOT_READ_YET;
    for (int32 text = 0; text < batch->text_count; text++) {
        CHECK_FOR_INTERRUPTS();
        read_text_in_its_language(reader, batch, text);
    }
}

/* Lists a cell for each term of each of the text's spellings. */
static TmStatus list_cells(Reader *reader, const Batch *batch, int32 text)
{
    const TmCounts counts = batch->counts;
    const int32 *terms = batch->terms + start_of_language(batch, batch->languages[text]);
    const uint32 *cell_ends = reader->cell_ends.items;
    uint32 end = counts.text_starts[text + 1];
    size_t listed = 0;
    TM_TRY(TM_RESERVE(reader->scope, reader->cells, end - counts.text_starts[text]));
    for (uint32 cell = counts.text_starts[text]; cell < end; cell++) {
        int32 spelling = counts.cell_spellings[cell], term = terms[spelling];
        if (likely(term != SEVERAL_TERMS)) {
            __builtin_prefetch(&cell_ends[Max(term, 0)]);
            reader->cells.items[listed] = (Cell){term, counts.cell_counts[cell]};
            listed += term != NO_TERM;
            continue;
        }
        Meaning meaning = meaning_of(reader, batch, spelling, batch->languages[text]);
        const Meaning *parts;
        int32 part_count = lexicon_parts(reader->lexicon, &meaning, &parts);
        TM_TRY(TM_RESERVE(reader->scope, reader->cells, listed + part_count + (end - cell)));
        for (int32 i = 0; i < part_count; i++)
            reader->cells.items[listed++] = (Cell){parts[i].term, counts.cell_counts[cell]};
    }
    reader->cells.count = listed;
    return TM_OK;
}

/* Adds up the listed cells of each term. Which are repeats is hard to predict, so none branches. */
static void merge_cells(Reader *reader)
{
    Cell *cells = reader->cells.items;
    uint32 *cell_ends = reader->cell_ends.items;
    if (reader->cells.count >= PG_UINT32_MAX - reader->numbered_cells) {
        memset(cell_ends, 0, reader->cell_ends.count * sizeof *cell_ends);
        reader->numbered_cells = 0;
    }
    uint32 first = reader->numbered_cells, kept = 0;
    for (size_t i = 0; i < reader->cells.count; i++) {
        Cell cell = cells[i];
        uint32 is_new = cell_ends[cell.term] <= first;
        uint32 place = (kept & -is_new) | ((cell_ends[cell.term] - first - 1) & ~-is_new);
        cells[kept] = (Cell){cell.term, 0};
        cells[place].count += cell.count;
        cell_ends[cell.term] = first + place + 1;
        kept += is_new;
    }
    reader->cells.count = kept;
    reader->numbered_cells += kept;
}

static TmStatus add_rows(Reader *reader, const Batch *batch)
{
    TmScope *scope = reader->scope;
    Rows *rows = &reader->rows;
    while (reader->cell_ends.count <= (size_t)tm_string_set_strings(reader->terms)->count)
        TM_TRY(TM_APPEND(scope, reader->cell_ends, 0));
    for (int32 text = 0; text < batch->text_count; text++) {
        TM_TRY(tm_check_stop(scope));
        TM_TRY(list_cells(reader, batch, text));
        merge_cells(reader);
        size_t start = rows->terms.count, count = reader->cells.count;
        TM_TRY(TM_APPEND(scope, rows->starts, (int64)start));
        TM_TRY(TM_RESERVE(scope, rows->terms, start + count + 1));
        TM_TRY(TM_RESERVE(scope, rows->counts, start + count + 1));
        for (size_t i = 0; i < count; i++) {
            rows->terms.items[start + i] = reader->cells.items[i].term;
            rows->counts.items[start + i] = (float)reader->cells.items[i].count;
        }
        rows->terms.count += count;
    }
    return TM_OK;
}

static void count_uses(Reader *reader, TmScope *scratch, const Batch *batch)
{
    const TmCounts *counts = &batch->counts;
    int languages = list_length(reader->rules.languages);
    uint32 *all_uses;
    require_ok(scratch, TM_NEW_ZEROED(scratch, all_uses, start_of_language(batch, languages)));
    for (int32 text = 0; text < batch->text_count; text++) {
        uint32 *uses = all_uses + start_of_language(batch, batch->languages[text]);
        for (uint32 cell = counts->text_starts[text]; cell < counts->text_starts[text + 1]; cell++)
            uses[counts->cell_spellings[cell]] += counts->cell_counts[cell];
    }
    for (int language = 0; language < languages; language++) {
        const uint32 *uses = all_uses + start_of_language(batch, language);
        for (int32 spelling = 0; spelling < counts->spellings.count; spelling++)
            if (uses[spelling] > 0)
                lexicon_count(reader->lexicon, meaning_of(reader, batch, spelling, language),
                              uses[spelling]);
    }
}

static void read_batch(Reader *reader)
{
    TmCountRequest request = {.texts = cleaner_take_texts(reader->cleaner)};
    if (request.texts.count == 0)
        return;
    TmScope *scratch = child_scope(reader->scope);
    Batch batch = {.text_count = request.texts.count};
    require_ok(scratch, routed_device.count(scratch, &request, &batch.counts));
    size_t term_count = start_of_language(&batch, list_length(reader->rules.languages));
    require_ok(scratch, TM_NEW_ZEROED(scratch, batch.languages, request.texts.count));
    require_ok(scratch, TM_NEW(scratch, batch.terms, term_count));

    lexicon_trim(reader->lexicon);
    batch.known_as = lexicon_spellings(reader->lexicon, scratch, &batch.counts.spellings);
    read_spellings(reader, &batch);
    require_ok(scratch, add_rows(reader, &batch));
    if (reader->counts_uses)
        count_uses(reader, scratch, &batch);
    tm_scope_destroy(scratch);
}

void reader_add(Reader *reader, TmString text)
{
    if (cleaner_add(reader->cleaner, text) >= reader->batch_bytes)
        read_batch(reader);
}

TmCsr reader_lend_counts(Reader *reader)
{
    Rows *rows = &reader->rows;
    read_batch(reader);
    require_ok(reader->scope, TM_APPEND(reader->scope, rows->starts, (int64)rows->terms.count));
    TmCsr counts = {.rows = (int32)rows->starts.count - 1,
                    .columns = tm_string_set_strings(reader->terms)->count,
                    .starts = rows->starts.items,
                    .indices = rows->terms.items,
                    .values = rows->counts.items};
    rows->starts.count = rows->terms.count = 0;
    return counts;
}

TmCsr reader_take_counts(Reader *reader)
{
    TmScope *scope = reader->scope;
    TmCsr counts = reader_lend_counts(reader);
    reader->rows = (Rows){0};
    require_ok(scope, TM_RESIZE(scope, counts.indices, tm_csr_cells(&counts)));
    require_ok(scope, TM_RESIZE(scope, counts.values, tm_csr_cells(&counts)));
    require_ok(scope, tm_csr_sort_rows(scope, &counts));
    return counts;
}

TmString reader_spelling(Reader *reader, int32 term)
{
    read_batch(reader);
    return lexicon_commonest_word(reader->lexicon, term);
}

List *reader_find_phrases(Reader *reader, const TmStrings *sample)
{
    read_batch(reader);
    return find_phrases(&reader->rules, reader->lexicon, reader->terms, sample);
}
