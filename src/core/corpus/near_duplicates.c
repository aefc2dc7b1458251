/*
 * Near-copies are found by their sets of terms and not by cosine: a flood's own words become
 * common, so weighted vectors stress just the few words in which its copies differ.
 *
 * Each row has a few MinHash signatures. A row that shares one with an earlier original, and most
 * of its terms, is a copy of it. A copy that is missed becomes an original and catches the next.
 *
 * 1. Threads sketch the rows, and link each to the row before it that has each of its signatures.
 * 2. Threads compare each row with those, which outside a flood are the originals in question.
 * 3. One pass in the rows' order decides, and makes the comparisons that are still missing.
 */
#include "core/corpus/near_duplicates.h"

#include "core/base/hash.h"
#include "core/base/search.h"
#include "core/base/team.h"

#define SIGNATURES 8
#define HASHES (2 * SIGNATURES)
#define COPY_OVERLAP 0.6
/* Rows that agree in fewer of their hashes are hardly ever copies, and are not compared. */
#define FEWEST_EQUAL_HASHES 5
#define ROWS_PER_TASK 1024
#define PREFETCH_ROWS 8
#define NO_ROW (-1)
/* Counting by column is cut into shares, each of which searches every row. */
#define CELLS_PER_SHARE (1 << 18)

typedef struct Sketch {
    uint32_t least[HASHES];
} Sketch;

typedef struct Slot {
    uint32_t signature; /* 0 in a free slot */
    int32_t latest_row;
} Slot;

typedef struct Thinning {
    TmScope *scope;
    const TmRow *rows;
    int32_t count;
    Sketch *sketches;
    /* By row, the one before it with that signature. Once it is decided, the latest original. */
    int32_t *links[SIGNATURES];
    uint8_t *matches; /* the first of its links that it is a near-copy of, or SIGNATURES */
} Thinning;

TM_VECTORIZED static void sketch_row(TmRow row, Sketch *restrict sketch)
{
    for (int i = 0; i < HASHES; i++)
        sketch->least[i] = UINT32_MAX;
    for (int32_t cell = 0; cell < row.length; cell++) {
        uint64_t hash = tm_hash_word(tm_hash_word(0, (uint64_t)row.indices[cell]), 0);
#pragma GCC unroll 1
        for (uint32_t i = 0; i < HASHES; i++)
            sketch->least[i] =
                TM_MIN(sketch->least[i], (uint32_t)hash + (uint32_t)(hash >> 32) * i);
    }
}

static TmStatus sketch_some_rows(void *work, int64_t first, int64_t end)
{
    const Thinning *thinning = work;
    for (int64_t i = first; i < end; i++)
        sketch_row(thinning->rows[i], &thinning->sketches[i]);
    return TM_OK;
}

static uint64_t signature_of(const Sketch *sketch, int number)
{
    uint64_t pair = (uint64_t)sketch->least[number] << 32 | sketch->least[number + SIGNATURES];
    return tm_hash_word(tm_hash_word(0, pair), (uint64_t)number);
}

static size_t first_slot(uint64_t signature, size_t slot_count)
{
    return (size_t)((__uint128_t)signature * slot_count >> 64);
}

static TmStatus link_by_signature(void *work, int64_t number, int64_t end)
{
    const Thinning *thinning = work;
    TM_SCRATCH(scratch, thinning->scope);
    size_t slot_count = (size_t)thinning->count * 3 / 2 + 1;
    Slot *slots;
    TM_TRY(TM_NEW_ZEROED(scratch, slots, slot_count));
    for (int32_t row = 0; row < thinning->count; row++) {
        if (row % ROWS_PER_TASK == 0)
            TM_TRY(tm_check_stop(scratch));
        const Sketch *ahead = &thinning->sketches[TM_MIN(row + PREFETCH_ROWS, thinning->count - 1)];
        __builtin_prefetch(&slots[first_slot(signature_of(ahead, (int)number), slot_count)]);
        uint64_t signature = signature_of(&thinning->sketches[row], (int)number);
        uint32_t stored = (uint32_t)signature | 1;
        Slot *slot = &slots[first_slot(signature, slot_count)];
        while (slot->signature != 0 && slot->signature != stored)
            slot = slot + 1 < slots + slot_count ? slot + 1 : slots;
        thinning->links[number][row] = slot->signature != 0 ? slot->latest_row : NO_ROW;
        *slot = (Slot){stored, row};
    }
    return TM_OK;
}

static bool may_be_copy(const Sketch *a, const Sketch *b)
{
    int equal = 0;
    for (int i = 0; i < HASHES; i++)
        equal += a->least[i] == b->least[i];
    return equal >= FEWEST_EQUAL_HASHES;
}

static bool is_near_copy(TmRow a, TmRow b)
{
    if (TM_MIN(a.length, b.length) < COPY_OVERLAP * TM_MAX(a.length, b.length))
        return false;
    int64_t shared = 0;
    for (int32_t i = 0, j = 0; i < a.length && j < b.length;) {
        int32_t in_a = a.indices[i], in_b = b.indices[j];
        shared += in_a == in_b;
        i += in_a <= in_b;
        j += in_b <= in_a;
    }
    return (double)shared >= COPY_OVERLAP * (double)((int64_t)a.length + b.length - shared);
}

static bool copies_row(const Thinning *thinning, int32_t row, int32_t earlier)
{
    return may_be_copy(&thinning->sketches[row], &thinning->sketches[earlier]) &&
           is_near_copy(thinning->rows[row], thinning->rows[earlier]);
}

/* Whether the link leads to a row that none before it has led to. */
static bool is_new_link(const Thinning *thinning, int32_t row, int number)
{
    int32_t linked = thinning->links[number][row];
    for (int i = 0; i < number; i++)
        if (thinning->links[i][row] == linked)
            return false;
    return linked != NO_ROW;
}

static TmStatus match_some_rows(void *work, int64_t first, int64_t end)
{
    const Thinning *thinning = work;
    for (int32_t row = (int32_t)first; row < end; row++) {
        for (int i = 0; i < SIGNATURES && row + PREFETCH_ROWS < end; i++)
            __builtin_prefetch(
                &thinning->sketches[TM_MAX(thinning->links[i][row + PREFETCH_ROWS], 0)]);
        uint8_t match = 0;
        while (match < SIGNATURES && !(is_new_link(thinning, row, match) &&
                                       copies_row(thinning, row, thinning->links[match][row])))
            match++;
        thinning->matches[row] = match;
    }
    return TM_OK;
}

/* The earlier row that this one copies, or else itself, which is an original from then on. */
static int32_t original_of(const Thinning *thinning, int32_t row)
{
    int32_t found = row, match = thinning->matches[row];
    int32_t near = TM_MIN(row + PREFETCH_ROWS / 2, thinning->count - 1);
    for (int i = 0; i < SIGNATURES; i++) {
        int32_t *links = thinning->links[i], linked = links[row];
        __builtin_prefetch(
            &links[TM_MAX(links[TM_MIN(row + PREFETCH_ROWS, thinning->count - 1)], 0)]);
        __builtin_prefetch(&thinning->sketches[TM_MAX(links[TM_MAX(links[near], 0)], 0)]);
        int32_t original = links[row] = linked != NO_ROW ? links[linked] : NO_ROW;
        if (found != row || original == NO_ROW)
            continue;
        if (original == linked && i <= match ? i == match : copies_row(thinning, row, original))
            found = original;
    }
    for (int i = 0; found == row && i < SIGNATURES; i++)
        thinning->links[i][row] = row;
    return found;
}

TmStatus tm_choose_among_near_duplicates(TmScope *scope, const TmRow *rows, int32_t count,
                                         bool **stays)
{
    TM_SCRATCH(scratch, scope);
    Thinning thinning = {scratch, rows, count};
    int32_t *copies;
    TM_TRY(TM_NEW(scratch, thinning.sketches, count));
    TM_TRY(tm_run_in_ranges(scratch, count, count, ROWS_PER_TASK, sketch_some_rows, &thinning));
    for (int i = 0; i < SIGNATURES; i++)
        TM_TRY(TM_NEW(scratch, thinning.links[i], count));
    TM_TRY(tm_run_in_ranges(scratch, count / ROWS_PER_TASK, SIGNATURES, 1, link_by_signature,
                            &thinning));
    TM_TRY(TM_NEW(scratch, thinning.matches, count));
    TM_TRY(tm_run_in_ranges(scratch, count, count, ROWS_PER_TASK, match_some_rows, &thinning));
    TM_TRY(TM_NEW_ZEROED(scratch, copies, count));
    TM_TRY(TM_NEW(scope, *stays, count));
    for (int32_t row = 0; row < count; row++) {
        TM_TRY(tm_check_stop(scope));
        int32_t original = original_of(&thinning, row);
        (*stays)[row] = rows[row].length > 0 && copies[original]++ < TM_COUNTED_DUPLICATES;
    }
    return TM_OK;
}

TmStatus tm_thin_near_duplicates(TmScope *scope, TmRow *rows, int32_t *count)
{
    TM_SCRATCH(scratch, scope);
    bool *stays;
    int32_t kept = 0;
    TM_TRY(tm_choose_among_near_duplicates(scratch, rows, *count, &stays));
    for (int32_t row = 0; row < *count; row++)
        if (stays[row])
            rows[kept++] = rows[row];
    *count = kept;
    return TM_OK;
}

typedef struct Counting {
    TmScope *scope;
    const TmRow *rows;
    const int32_t *copies;
    int32_t count;
    int32_t *counts;
} Counting;

static TmStatus count_some_columns(void *work, int64_t first, int64_t end)
{
    const Counting *counting = work;
    int32_t *restrict counts = counting->counts;
    for (int32_t i = 0; i < counting->count; i++) {
        if (i % ROWS_PER_TASK == 0)
            TM_TRY(tm_check_stop(counting->scope));
        TmRow row = counting->rows[i];
        int32_t copies = counting->copies != NULL ? counting->copies[i] : 1;
        int32_t cell = first > 0 ? tm_lower_bound(row.indices, row.length, (int32_t)first) : 0;
        for (; cell < row.length && row.indices[cell] < end; cell++)
            counts[row.indices[cell]] += copies;
    }
    return TM_OK;
}

TmStatus tm_count_copies_by_column(TmScope *scope, const TmRow *rows, const int32_t *copies,
                                   int32_t count, int32_t columns, int32_t **result)
{
    TM_SCRATCH(scratch, scope);
    int64_t cells = 0;
    for (int32_t i = 0; i < count; i++)
        cells += rows[i].length;
    int64_t shares = TM_MIN(1 + cells / CELLS_PER_SHARE, tm_scope_threads(scope));
    TM_TRY(TM_NEW_ZEROED(scope, *result, columns));
    return tm_run_in_ranges(scratch, shares, columns, columns / shares + 1, count_some_columns,
                            &(Counting){scratch, rows, copies, count, *result});
}
