#include "core/corpus/part.h"

#define PREFETCH_DISTANCE 16
#define ITEMS_PER_STOP_CHECK 1024

typedef TM_LIST(char) Bytes;

typedef struct Packing {
    TmScope *scratch;
    const TmPartContents *contents;
    int32_t used;       /* terms */
    int32_t *order;     /* of those */
    int32_t *numbers;   /* each term's place in that order, or -1 */
    int32_t *forms;     /* the used ones, by term */
    int32_t *form_ends; /* by place */
} Packing;

/* A term of the sample may be in no text, and so may another language's stop word. */
static TmStatus sort_terms(Packing *packing)
{
    const TmPartContents *contents = packing->contents;
    TM_TRY(tm_strings_order(packing->scratch, &contents->terms, &packing->order));
    TM_TRY(TM_NEW(packing->scratch, packing->numbers, contents->terms.count));
    for (int32_t i = 0; i < contents->terms.count; i++) {
        int32_t term = packing->order[i];
        bool is_used = contents->counts.has_term(contents->counts.owner, term);
        packing->numbers[term] = is_used ? packing->used : -1;
        packing->order[packing->used] = term;
        packing->used += is_used;
    }
    return TM_OK;
}

static int32_t place_of_form(const Packing *packing, int32_t form)
{
    const TmForms *forms = &packing->contents->forms;
    return forms->uses[form] > 0 ? packing->numbers[forms->terms[form]] : -1;
}

static TmStatus group_forms(Packing *packing)
{
    int32_t count = packing->contents->forms.words.count, *next;
    TM_TRY(TM_NEW_ZEROED(packing->scratch, next, (size_t)packing->used + 2));
    TM_TRY(TM_NEW(packing->scratch, packing->forms, count));
    for (int32_t form = 0; form < count; form++)
        next[place_of_form(packing, form) + 2] += place_of_form(packing, form) >= 0;
    for (int32_t place = 0; place < packing->used; place++)
        next[place + 2] += next[place + 1];
    for (int32_t form = 0; form < count; form++)
        if (place_of_form(packing, form) >= 0)
            packing->forms[next[place_of_form(packing, form) + 1]++] = form;
    packing->form_ends = next + 1;
    return tm_check_stop(packing->scratch);
}

static TmStatus add_number(TmScope *scope, Bytes *bytes, uint64_t number)
{
    TM_TRY(TM_RESERVE(scope, *bytes, bytes->count + TM_MAX_VARINT_BYTES));
    bytes->count = (size_t)(tm_pack_number(bytes->items + bytes->count, number) - bytes->items);
    return TM_OK;
}

static TmStatus add_string(TmScope *scope, Bytes *bytes, TmString string)
{
    TM_TRY(TM_RESERVE(scope, *bytes, bytes->count + TM_MAX_VARINT_BYTES + string.length));
    bytes->count = (size_t)(tm_pack_string(bytes->items + bytes->count, string) - bytes->items);
    return TM_OK;
}

static TmStatus pack_terms(const Packing *packing, Bytes *bytes)
{
    TmScope *scope = packing->scratch;
    const TmStrings *terms = &packing->contents->terms;
    const TmForms *forms = &packing->contents->forms;
    for (int32_t place = 0; place < packing->used; place++) {
        if (place % ITEMS_PER_STOP_CHECK == 0)
            TM_TRY(tm_check_stop(scope));
        int32_t later = TM_MIN(place + PREFETCH_DISTANCE, packing->used - 1);
        __builtin_prefetch(tm_string_at(terms, packing->order[later]).bytes);
        if (packing->form_ends[later] > 0)
            __builtin_prefetch(
                tm_string_at(&forms->words, packing->forms[packing->form_ends[later] - 1]).bytes);
        TmString term = tm_string_at(terms, packing->order[place]);
        int32_t first = packing->form_ends[place - 1], end = packing->form_ends[place];
        TM_TRY(add_string(scope, bytes, term));
        TM_TRY(add_number(scope, bytes, (uint64_t)(end - first)));
        for (int32_t i = first; i < end; i++) {
            TmString word = tm_string_at(&forms->words, packing->forms[i]);
            word.length *= tm_string_compare(word, term) != 0;
            TM_TRY(add_string(scope, bytes, word));
            TM_TRY(add_number(scope, bytes, (uint64_t)forms->uses[packing->forms[i]]));
        }
    }
    return TM_OK;
}

static char *pack_cells(char *next, TmRow row)
{
    for (int32_t i = 0, last = -1; i < row.length; last = row.indices[i++])
        next = tm_pack_part_cell(next, row.indices[i] - last, row.values[i]);
    return next;
}

static char *pack_marks(char *next, TmMarks marks, const int32_t *numbers)
{
    for (const int32_t *mark = marks.marks; mark < marks.marks + marks.count; mark++)
        next =
            tm_pack_number(next, *mark >= 0 ? (uint64_t)*mark * 2
                                            : (uint64_t)numbers[tm_negation_mark(*mark)] * 2 + 1);
    return next;
}

/* `next` is the number of the run's first document, and is moved past its last. */
static TmStatus pack_documents(TmScope *scope, const Packing *packing, int32_t *next, Bytes *bytes)
{
    TM_SCRATCH(scratch, packing->scratch);
    const TmPartContents *contents = packing->contents;
    Bytes body = {0};
    TmCsr counts;
    TM_TRY(contents->counts.take(scratch, contents->counts.owner, *next, &counts));
    TM_TRY(tm_csr_renumber(scratch, &counts, packing->numbers, packing->used));
    for (int32_t number = 0; number < counts.rows; number++) {
        TM_TRY(tm_check_stop(scope));
        int32_t i = (*next)++;
        TmRow row = tm_csr_row(&counts, number);
        TmMarks marks = tm_mark_row(contents->marks, (size_t)i);
        TM_TRY(TM_RESERVE(scratch, body,
                          ((size_t)row.length + marks.count + 1) * TM_MAX_PART_CELL_BYTES));
        char *end = pack_marks(pack_cells(body.items, row), marks, packing->numbers);
        TM_TRY(add_string(scope, bytes, tm_string_at(&contents->keys, i)));
        TM_TRY(add_number(scope, bytes, (uint64_t)contents->facts[i].time));
        TM_TRY(add_number(scope, bytes, (uint64_t)contents->facts[i].text_hash));
        TM_TRY(add_number(scope, bytes, (uint64_t)contents->facts[i].group));
        TM_TRY(add_number(scope, bytes, (uint64_t)row.length));
        TM_TRY(add_number(scope, bytes, (uint64_t)marks.count));
        TM_TRY(add_string(scope, bytes, (TmString){body.items, (size_t)(end - body.items)}));
    }
    return TM_OK;
}

TmStatus tm_pack_part(TmScope *scope, const TmPartContents *contents, TmString *part)
{
    TM_SCRATCH(scratch, scope);
    Packing packing = {scratch, contents};
    Bytes terms = {0}, bytes = {0};
    TM_TRY(TM_RESERVE(scratch, terms, 1));
    TM_TRY(sort_terms(&packing));
    TM_TRY(group_forms(&packing));
    TM_TRY(pack_terms(&packing, &terms));
    TM_TRY(add_number(scope, &bytes, TM_PART_FORMAT));
    TM_TRY(add_number(scope, &bytes, (uint64_t)packing.used));
    TM_TRY(add_string(scope, &bytes, (TmString){terms.items, terms.count}));
    tm_free(terms.items);
    TM_TRY(add_number(scope, &bytes, (uint64_t)contents->groups.count));
    for (int32_t i = 0; i < contents->groups.count; i++)
        TM_TRY(add_string(scope, &bytes, tm_string_at(&contents->groups, i)));
    TM_TRY(add_number(scope, &bytes, (uint64_t)contents->keys.count));
    for (int32_t document = 0; document < contents->keys.count;)
        TM_TRY(pack_documents(scope, &packing, &document, &bytes));
    TM_TRY(TM_RESIZE(scope, bytes.items, bytes.count));
    *part = (TmString){bytes.items, bytes.count};
    return TM_OK;
}
