/* Packing parts and merging them. */
#include <stdio.h>
#include <string.h>

#include "core/corpus/merge.h"
#include "core/corpus/pending_rows.h"
#include "harness/check.h"

#define STRINGS(count, bytes, ...)                                                                 \
    ((TmStrings){count, (uint32_t[]){0, __VA_ARGS__}, (char *)(bytes)})

static void check_string(TmString found, const char *expected)
{
    CHECK(tm_string_compare(found, (TmString){expected, strlen(expected)}) == 0);
}

static TmCountRuns pending(TmScope *scope, TmCsr counts)
{
    TmPendingRows *rows;
    CHECK_OK(TM_NEW_ZEROED(scope, rows, 1));
    CHECK_OK(tm_add_pending_rows(scope, rows, &counts));
    return tm_pending_runs(rows);
}

/* "run" is spelled "runs" more often in each, and "running" in both together. */
static void make_parts(TmScope *scope, TmString parts[2])
{
    TmMarkRows marks = {0}, none = {0};
    CHECK_OK(tm_mark_rows_add(scope, &marks,
                              (int32_t[]){1, tm_negation_mark(0), tm_negation_mark(2)}, 3));
    CHECK_OK(tm_mark_rows_add(scope, &marks, NULL, 0));
    CHECK_OK(tm_mark_rows_add(scope, &none, NULL, 0));
    TmPartContents first = {
        STRINGS(3, "rununusedcat", 3, 9, 12),
        {STRINGS(3, "runsrunningcat", 4, 11, 14), (int32_t[]){0, 0, 2}, (int64_t[]){3, 2, 300}},
        STRINGS(2, "ca", 1, 2),
        STRINGS(2, "euus", 2, 4),
        (TmDocumentFacts[]){{-5, 1, 2}, {INT64_MIN, 2}},
        pending(scope, (TmCsr){2, 3, (int64_t[]){0, 2, 2}, (int32_t[]){0, 2}, (float[]){5, 300}}),
        &marks};
    TmPartContents second = {
        STRINGS(2, "runant", 3, 6),
        {STRINGS(3, "ranrunningants", 3, 10, 14), (int32_t[]){0, 0, 1}, (int64_t[]){3, 2, 1}},
        STRINGS(1, "b", 1),
        STRINGS(1, "eu", 2),
        (TmDocumentFacts[]){{7, -3, 1}},
        pending(scope, (TmCsr){1, 2, (int64_t[]){0, 2}, (int32_t[]){0, 1}, (float[]){5, 1}}),
        &none};
    CHECK_OK(tm_pack_part(scope, &first, &parts[0]));
    CHECK_OK(tm_pack_part(scope, &second, &parts[1]));
}

static TmStatus merge(TmScope *scope, const TmString parts[2], TmMergedTerms *terms,
                      TmMergedDocuments *documents)
{
    TmMerge *merge;
    TM_TRY(tm_merge_terms(scope, scope, parts, 2, &merge, terms));
    return tm_merge_documents(scope, merge, (int32_t[]){-1, 0}, 2, documents);
}

TEST(parts_merge_by_bytes_and_keys)
{
    TmString parts[2];
    TmMergedTerms terms;
    TmMergedDocuments documents;
    make_parts(scope, parts);
    CHECK_OK(merge(scope, parts, &terms, &documents));
    CHECK_EQUAL(terms.terms.strings.count, 3);
    check_string((TmString){terms.terms.strings.bytes, terms.terms.strings.starts[3]}, "antcatrun");
    check_string((TmString){terms.spellings.strings.bytes, terms.spellings.strings.starts[3]},
                 "antscatrunning");
    CHECK_EQUAL(tm_find_merged_term(&terms, (TmString){"run", 3}), 2);
    CHECK_EQUAL(tm_find_merged_term(&terms, (TmString){"unused", 6}), -1);

    check_string((TmString){documents.keys.strings.bytes, 3}, "abc");
    CHECK(memcmp(documents.facts, (TmDocumentFacts[]){{INT64_MIN, 2}, {7, -3, 3}, {-5, 1, 2}},
                 3 * sizeof(TmDocumentFacts)) == 0);
    check_string(tm_group_name(&documents.groups, 3), "eu");
    check_string(tm_group_name(&documents.groups, 2), "us");
    CHECK(memcmp(documents.counts.starts, (int64_t[]){0, 0, 2, 4}, 4 * sizeof(int64_t)) == 0);
    static const int32_t indices[] = {0, 2, 1, 2};
    static const float values[] = {1, 5, 300, 5};
    for (size_t i = 0; i < TM_LENGTH(indices); i++)
        CHECK(documents.counts.indices[i] == indices[i] && documents.counts.values[i] == values[i]);
    TmMarks marks = tm_mark_row(&documents.marks, 2);
    CHECK_EQUAL(marks.count, 3);
    CHECK(memcmp(marks.marks, (int32_t[]){tm_negation_mark(2), tm_negation_mark(1), 0},
                 3 * sizeof(int32_t)) == 0);
}

/* They may come from another server. Whatever is accepted must be a sound matrix. */
TEST(parts_that_are_damaged_do_no_harm)
{
    TmString parts[2];
    make_parts(scope, parts);
    TmString whole = parts[0];
    for (size_t place = 0; place < whole.length; place++) {
        for (int change = 0; change < 256; change += change < 8 ? 1 : 31) {
            TmScope *scratch = tm_scope_child(scope);
            TmMergedTerms terms;
            TmMergedDocuments documents;
            char *bytes;
            size_t length = change == 0 ? place : whole.length;
            CHECK_OK(TM_NEW(scratch, bytes, length));
            parts[0] = (TmString){memcpy(bytes, whole.bytes, length), length};
            if (change != 0)
                bytes[place] = (char)(bytes[place] + change);
            TmStatus status = merge(scratch, parts, &terms, &documents);
            CHECK(status == TM_BAD_INPUT || (status == TM_OK && change != 0));
            for (int32_t number = 0; status == TM_OK && number < documents.counts.rows; number++) {
                TmRow row = tm_csr_row(&documents.counts, number);
                for (int32_t i = 0, last = -1; i < row.length; last = row.indices[i++])
                    CHECK(row.indices[i] > last && row.indices[i] < terms.terms.strings.count &&
                          row.values[i] >= 1);
            }
            tm_scope_destroy(scratch);
        }
    }
}

static TmString numbered_term(char *buffer, int32_t number)
{
    return (TmString){buffer, (size_t)sprintf(buffer, "common prefix %06d", number)};
}

/* One document, with each `step`th term from `first` to `end`. */
static TmString part_of_terms(TmScope *scope, int32_t first, int32_t end, int32_t step)
{
    TmStringList terms;
    TmCsr counts;
    TmMarkRows marks = {0};
    TmPartContents contents = {
        .keys = STRINGS(1, &first, sizeof first), .facts = &(TmDocumentFacts){0}, .marks = &marks};
    int32_t count = (end - first + step - 1) / step;
    CHECK_OK(tm_string_list_init(scope, &terms));
    CHECK_OK(tm_mark_rows_add(scope, &marks, NULL, 0));
    CHECK_OK(tm_csr_allocate(scope, 1, count, count, &counts));
    counts.starts[1] = count;
    for (int32_t i = 0; i < count; i++) {
        char buffer[32];
        CHECK_OK(tm_string_list_append(&terms, numbered_term(buffer, first + i * step)));
        counts.indices[i] = i;
        counts.values[i] = (float)(1 + first + i * step);
    }
    contents.terms = terms.strings;
    contents.counts = pending(scope, counts);
    TmString part;
    CHECK_OK(tm_pack_part(scope, &contents, &part));
    return part;
}

/* The largest part has neither the first term nor the last, and others end or begin midway. */
TEST(parts_with_many_terms_merge_in_ranges)
{
    enum {
        TERMS = 30000
    };
    TmString parts[] = {part_of_terms(scope, 0, TERMS, 2), part_of_terms(scope, 9, 25000, 1),
                        part_of_terms(scope, 1, 100, 2), part_of_terms(scope, 3, 3, 1),
                        part_of_terms(scope, 20001, TERMS, 2)};
    TmMerge *merge;
    TmMergedTerms terms;
    TmMergedDocuments documents;
    TmStringSet set;
    CHECK_OK(tm_merge_terms(scope, scope, parts, TM_LENGTH(parts), &merge, &terms));
    CHECK_OK(tm_merge_documents(scope, merge, NULL, 0, &documents));
    CHECK_EQUAL(terms.terms.strings.count, TERMS);
    for (int64_t cell = 0; cell < tm_csr_cells(&documents.counts); cell++)
        CHECK_EQUAL(documents.counts.indices[cell], (int32_t)documents.counts.values[cell] - 1);
    CHECK_OK(tm_string_set_of_list(terms.terms, &set));
    char buffer[32];
    for (int32_t term = 0; term < TERMS; term++) {
        CHECK_EQUAL(tm_string_set_find(&set, numbered_term(buffer, term)), term);
        check_string(tm_string_at(&terms.spellings.strings, term), buffer);
    }
    CHECK_OK(tm_string_list_append(&terms.spellings, numbered_term(buffer, 7)));
    CHECK(tm_string_set_of_list(terms.spellings, &set) == TM_BAD_INPUT);
}
