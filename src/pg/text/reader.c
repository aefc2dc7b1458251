#include "postgres.h"

#include "miscadmin.h"

#include "core/matrix/tally.h"
#include "pg/runtime/core.h"
#include "pg/runtime/routing.h"
#include "pg/text/cleaner.h"
#include "pg/text/guesser.h"
#include "pg/text/lexicon.h"
#include "pg/text/phrases.h"
#include "pg/text/reader.h"

/* The rows since the last reader_take_counts. */
typedef struct Rows {
    TM_LIST(int64) starts;
    TM_LIST(int32) terms;
    TM_LIST(float) counts; /* as many as terms */
} Rows;

struct Reader {
    TmScope *scope;
    ReadingRules rules;
    TmStringSet *terms;
    Cleaner *cleaner;
    Lexicon *lexicon;
    size_t batch_bytes;
    TmTally tally;
    Rows rows;
};

/* One of a batch's spellings in one language. */
typedef struct Usage {
    Meaning meaning;
    uint32 uses;
} Usage;

typedef struct Batch {
    int32 text_count;
    TmCounts counts;
    int32 *known_as;  /* each spelling's number in the lexicon */
    uint8 *languages; /* of each text */
    Usage *usages;    /* by language, then spelling */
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
    return reader;
}

static Usage *usages_in(const Batch *batch, int language)
{
    return batch->usages + (size_t)language * batch->counts.spellings.count;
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
    Usage *usages = usages_in(batch, language);
    for (uint32 cell = counts->text_starts[text]; cell < counts->text_starts[text + 1]; cell++) {
        int32 spelling = counts->cell_spellings[cell];
        if (usages[spelling].meaning.term == NOT_READ_YET)
            usages[spelling].meaning =
                lexicon_meaning(reader->lexicon, batch->known_as[spelling], language);
    }
}

static void read_spellings(Reader *reader, Batch *batch, size_t usage_count)
{
    bool has_one_language = list_length(reader->rules.languages) == 1;
    if (has_one_language)
        lexicon_read(reader->lexicon, batch->known_as, batch->counts.spellings.count, 0);
    for (size_t i = 0; i < usage_count; i++)
        batch->usages[i] =
            (Usage){has_one_language ? lexicon_meaning(reader->lexicon, batch->known_as[i], 0)
                                     : (Meaning){NOT_READ_YET}};
    for (int32 text = 0; !has_one_language && text < batch->text_count; text++) {
        CHECK_FOR_INTERRUPTS();
        read_text_in_its_language(reader, batch, text);
    }
}

/* Returns at least the number of terms that the text has. */
static size_t tally_text(Reader *reader, const Batch *batch, int32 text)
{
    const TmCounts *counts = &batch->counts;
    const TmTally tally = reader->tally;
    Usage *usages = usages_in(batch, batch->languages[text]);
    uint32 end = counts->text_starts[text + 1];
    size_t term_count = end - counts->text_starts[text];
    for (uint32 cell = counts->text_starts[text]; cell < end; cell++) {
        Usage *usage = &usages[counts->cell_spellings[cell]];
        uint32 uses = counts->cell_counts[cell];
        usage->uses += uses;
        if (likely(usage->meaning.term != SEVERAL_TERMS)) {
            tm_tally_add(&tally, usage->meaning.term, uses);
            continue;
        }
        const Meaning *parts;
        int32 part_count = lexicon_parts(reader->lexicon, &usage->meaning, &parts);
        for (int32 i = 0; i < part_count; i++)
            tm_tally_add(&tally, parts[i].term, uses);
        term_count += part_count;
    }
    return term_count;
}

static TmStatus add_rows(Reader *reader, const Batch *batch)
{
    TmScope *scope = reader->scope;
    Rows *rows = &reader->rows;
    TM_TRY(tm_tally_reserve(scope, &reader->tally, tm_string_set_strings(reader->terms)->count));
    for (int32 text = 0; text < batch->text_count; text++) {
        TM_TRY(tm_check_stop(scope));
        size_t start = rows->terms.count;
        size_t room = start + tally_text(reader, batch, text) + 1;
        TM_TRY(TM_APPEND(scope, rows->starts, (int64)start));
        TM_TRY(TM_RESERVE(scope, rows->terms, room));
        TM_TRY(TM_RESERVE(scope, rows->counts, room));
        rows->terms.count +=
            tm_tally_take(&reader->tally, rows->terms.items + start, rows->counts.items + start);
    }
    return TM_OK;
}

static void read_batch(Reader *reader)
{
    TmCountRequest request = {.texts = cleaner_take_texts(reader->cleaner)};
    if (request.texts.count == 0)
        return;
    TmScope *scratch = child_scope(reader->scope);
    Batch batch = {.text_count = request.texts.count};
    require_ok(scratch, routed_device.count(scratch, &request, &batch.counts));
    size_t usage_count =
        (size_t)batch.counts.spellings.count * list_length(reader->rules.languages);
    require_ok(scratch, TM_NEW_ZEROED(scratch, batch.languages, request.texts.count));
    require_ok(scratch, TM_NEW(scratch, batch.usages, usage_count));

    lexicon_trim(reader->lexicon);
    batch.known_as = lexicon_spellings(reader->lexicon, scratch, &batch.counts.spellings);
    read_spellings(reader, &batch, usage_count);
    require_ok(scratch, add_rows(reader, &batch));
    for (size_t i = 0; i < usage_count; i++)
        lexicon_count(reader->lexicon, batch.usages[i].meaning, batch.usages[i].uses);
    tm_scope_destroy(scratch);
}

void reader_add(Reader *reader, TmString text)
{
    if (cleaner_add(reader->cleaner, text) >= reader->batch_bytes)
        read_batch(reader);
}

TmCsr reader_take_counts(Reader *reader)
{
    TmScope *scope = reader->scope;
    Rows *rows = &reader->rows;
    read_batch(reader);
    require_ok(scope, TM_APPEND(scope, rows->starts, (int64)rows->terms.count));
    require_ok(scope, TM_RESIZE(scope, rows->terms.items, rows->terms.count));
    require_ok(scope, TM_RESIZE(scope, rows->counts.items, rows->terms.count));
    TmCsr counts = {.rows = (int32)rows->starts.count - 1,
                    .columns = tm_string_set_strings(reader->terms)->count,
                    .starts = rows->starts.items,
                    .indices = rows->terms.items,
                    .values = rows->counts.items};
    *rows = (Rows){0};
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
