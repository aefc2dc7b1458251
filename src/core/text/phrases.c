#include "core/text/phrases.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/search.h"
#include "core/text/unicode.h"

TmStatus tm_phrases_init(TmScope *scope, TmPhrases *phrases)
{
    TM_TRY(tm_string_set_init(scope, &phrases->pairs));
    return tm_string_list_init(scope, &phrases->spellings);
}

TmStatus tm_phrases_add(TmPhrases *phrases, TmTermPair pair, TmString spelling)
{
    int32_t number;
    TM_TRY(tm_string_set_add(&phrases->pairs, (TmString){(char *)&pair, sizeof pair}, &number));
    if (number < tm_phrase_count(phrases))
        return TM_OK;
    return tm_string_list_append(&phrases->spellings, spelling);
}

int32_t tm_phrases_find(const TmPhrases *phrases, TmTermPair pair)
{
    return tm_string_set_find(&phrases->pairs, (TmString){(char *)&pair, sizeof pair});
}

TmTermPair tm_phrase_terms(const TmPhrases *phrases, int32_t number)
{
    TmTermPair pair;
    memcpy(&pair, tm_string_at(tm_string_set_strings(&phrases->pairs), number).bytes, sizeof pair);
    return pair;
}

int32_t tm_documents_with_mark(TmMarks marks, int32_t mark)
{
    int32_t place = tm_find_sorted(marks.marks, marks.count, mark);
    if (place < 0)
        return 0;
    return marks.documents != NULL ? marks.documents[place] : 1;
}

TmMarks tm_mark_row(const TmMarkRows *rows, size_t row)
{
    int64_t start = row > 0 ? rows->ends.items[row - 1] : 0, end = rows->ends.items[row];
    return start < end ? (TmMarks){(int32_t)(end - start), rows->marks.items + start}
                       : (TmMarks){0};
}

TmStatus tm_mark_rows_add(TmScope *scope, TmMarkRows *rows, const int32_t *marks, size_t count)
{
    if (count > 0) {
        TM_TRY(TM_RESERVE(scope, rows->marks, rows->marks.count + count));
        int32_t *row = rows->marks.items + rows->marks.count;
        bool is_sorted = true;
        for (size_t i = 0; i < count; i++) {
            row[i] = marks[i];
            is_sorted &= i == 0 || marks[i - 1] <= marks[i];
        }
        if (!is_sorted)
            qsort(row, count, sizeof *row, tm_compare_int32);
        size_t kept = 1;
        for (size_t i = 1; i < count; i++)
            if (row[i] != row[kept - 1])
                row[kept++] = row[i];
        rows->marks.count += kept;
    }
    return TM_APPEND(scope, rows->ends, (int64_t)rows->marks.count);
}

/* A line break also stands between columns, and around greetings and signatures. */
bool tm_is_phrase_break(const char *start, const char *end)
{
    for (TmDecoded next; start < end; start += next.length) {
        next = tm_decode(start, end - start);
        if (*start == '\n' || tm_class_of(next.code) >= TM_CLASS_INNER)
            return true;
    }
    return false;
}
