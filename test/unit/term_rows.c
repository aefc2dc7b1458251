/* Rows of terms against a dense count, with any number of threads. */
#include "core/text/term_rows.h"

#include "harness/check.h"

#define TEXTS 3000
#define SPELLINGS 200
#define LANGUAGES 2
#define TERMS 50
#define BATCHES 2

static const int32_t terms_of_list[] = {7, 3, 7};

/* Many spellings share a term, some have none, and some have the list. */
static int32_t entry_of(int language, int32_t spelling)
{
    int32_t entry = (spelling * 7 + language) % (TERMS + 2) - 2;
    return entry < TM_NO_TERM ? TM_TERM_LIST(0) : entry;
}

static int32_t spellings_in(int32_t text)
{
    return text * 37 % SPELLINGS * (text % 10 != 9);
}

static uint32_t uses_of(int32_t text, int32_t spelling)
{
    return (uint32_t)(1 + (text + spelling) % 5);
}

static TmReading make_reading(TmScope *scope)
{
    TmReading reading = {.text_count = TEXTS, .counts.spellings.count = SPELLINGS};
    TmCounts *counts = &reading.counts;
    CHECK_OK(TM_NEW(scope, reading.languages, TEXTS));
    CHECK_OK(TM_NEW(scope, reading.terms, LANGUAGES * SPELLINGS));
    CHECK_OK(TM_NEW_ZEROED(scope, counts->text_starts, TEXTS + 1));
    CHECK_OK(TM_NEW(scope, counts->cell_spellings, TEXTS * SPELLINGS));
    CHECK_OK(TM_NEW(scope, counts->cell_counts, TEXTS * SPELLINGS));
    CHECK_OK(TM_APPEND(scope, reading.lists, TM_LENGTH(terms_of_list)));
    for (size_t i = 0; i < TM_LENGTH(terms_of_list); i++)
        CHECK_OK(TM_APPEND(scope, reading.lists, terms_of_list[i]));
    for (int32_t i = 0; i < LANGUAGES * SPELLINGS; i++)
        reading.terms[i] = entry_of(i / SPELLINGS, i % SPELLINGS);
    for (int32_t text = 0, cell = 0; text < TEXTS; text++) {
        reading.languages[text] = (uint8_t)(text % LANGUAGES);
        for (int32_t spelling = 0; spelling < spellings_in(text); spelling++, cell++) {
            counts->cell_spellings[cell] = spelling;
            counts->cell_counts[cell] = uses_of(text, spelling);
        }
        counts->text_starts[text + 1] = (uint32_t)cell;
    }
    return reading;
}

static void check_row(TmRow row, int32_t text)
{
    uint32_t expected[TERMS] = {0};
    for (int32_t spelling = 0; spelling < spellings_in(text); spelling++) {
        int32_t entry = entry_of(text % LANGUAGES, spelling);
        if (entry >= 0)
            expected[entry] += uses_of(text, spelling);
        for (size_t i = 0; entry < TM_NO_TERM && i < TM_LENGTH(terms_of_list); i++)
            expected[terms_of_list[i]] += uses_of(text, spelling);
    }
    int32_t cell = 0;
    for (int32_t term = 0; term < TERMS; term++) {
        if (expected[term] == 0)
            continue;
        CHECK(cell < row.length && row.indices[cell] == term);
        CHECK(row.values[cell++] == (float)expected[term]);
    }
    CHECK_EQUAL(cell, row.length);
}

TEST(term_rows_equal_a_dense_count)
{
    TmReading reading = make_reading(scope);
    TmTermRows *rows;
    CHECK_OK(tm_term_rows_create(scope, &rows));
    for (int threads = 1; threads <= 4; threads++) {
        tm_scope_configure(scope, &(TmScopeOptions){.threads = threads});
        for (int batch = 0; batch < BATCHES; batch++)
            CHECK_OK(tm_term_rows_add(rows, &reading, TERMS));
        TmCsr matrix;
        CHECK_OK(tm_term_rows_take(rows, TERMS, &matrix));
        CHECK_EQUAL(matrix.rows, BATCHES * TEXTS);
        for (int32_t row = 0; row < matrix.rows; row++)
            check_row(tm_csr_row(&matrix, row), row % TEXTS);
    }
}
