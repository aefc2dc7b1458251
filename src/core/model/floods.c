/*
 * Near-copies are found by their sets of terms and not by cosine: a flood's own words become
 * common, so weighted vectors stress just the few words in which its copies differ.
 *
 * Each row has a few MinHash signatures. A row that shares one with an earlier original, and most
 * of its terms, is a copy of it. A copy that is missed becomes an original and catches the next.
 */
#include "core/model/floods.h"

#include "core/base/hash.h"

#define SIGNATURES 8
#define HASHES_PER_SIGNATURE 2
#define HASHES (SIGNATURES * HASHES_PER_SIGNATURE)
#define COPY_OVERLAP 0.6

typedef struct Slot {
    uint32_t signature; /* 0 in a free slot */
    int32_t original;
} Slot;

typedef struct Originals {
    Slot *slots;
    size_t slot_count;
} Originals;

static void sign(TmRow row, uint64_t signatures[SIGNATURES])
{
    uint32_t least[HASHES];
    for (int i = 0; i < HASHES; i++)
        least[i] = UINT32_MAX;
    for (int32_t cell = 0; cell < row.length; cell++) {
        uint64_t hash = tm_hash_word(tm_hash_word(0, (uint64_t)row.indices[cell]), 0);
        for (int i = 0; i < HASHES; i++)
            least[i] = TM_MIN(least[i], (uint32_t)hash + (uint32_t)(hash >> 32) * (uint32_t)i);
    }
    for (int i = 0; i < SIGNATURES; i++)
        signatures[i] = (uint64_t)i;
    for (int i = 0; i < HASHES; i++)
        signatures[i % SIGNATURES] = tm_hash_word(signatures[i % SIGNATURES], least[i]);
}

static uint32_t stored_part(uint64_t signature)
{
    return (uint32_t)(signature >> 32) | 1;
}

static Slot *slot_for(const Originals *originals, uint64_t signature)
{
    for (size_t i = signature;; i++) {
        Slot *slot = &originals->slots[i % originals->slot_count];
        if (slot->signature == 0 || slot->signature == stored_part(signature))
            return slot;
    }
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

/* The kept row that `row` copies. If there is none, `row` becomes the original `number`. */
static int32_t original_of(const Originals *originals, const TmRow *kept, TmRow row, int32_t number)
{
    uint64_t signatures[SIGNATURES];
    sign(row, signatures);
    for (int i = 0; i < SIGNATURES; i++) {
        const Slot *slot = slot_for(originals, signatures[i]);
        if (slot->signature != 0 && is_near_copy(row, kept[slot->original]))
            return slot->original;
    }
    for (int i = 0; i < SIGNATURES; i++)
        *slot_for(originals, signatures[i]) = (Slot){stored_part(signatures[i]), number};
    return number;
}

TmStatus tm_thin_floods(TmScope *scope, TmRow *rows, int32_t *count)
{
    TM_SCRATCH(scratch, scope);
    Originals originals = {.slot_count = (size_t)*count * SIGNATURES * 2 + 1};
    int32_t *copies;
    TM_TRY(TM_NEW_ZEROED(scratch, originals.slots, originals.slot_count));
    TM_TRY(TM_NEW_ZEROED(scratch, copies, *count));

    int32_t kept = 0;
    for (int32_t i = 0; i < *count; i++) {
        TM_TRY(tm_check_stop(scope));
        if (rows[i].length > 0 &&
            copies[original_of(&originals, rows, rows[i], kept)]++ < TM_FLOOD_SIZE)
            rows[kept++] = rows[i];
    }
    *count = kept;
    return TM_OK;
}

TmStatus tm_count_rows_by_column(TmScope *scope, const TmRow *rows, int32_t count, int32_t columns,
                                 int32_t **result)
{
    int32_t *counts;
    TM_TRY(TM_NEW_ZEROED(scope, counts, columns));
    for (int32_t i = 0; i < count; i++) {
        TM_TRY(tm_check_stop(scope));
        for (int32_t cell = 0; cell < rows[i].length; cell++)
            counts[rows[i].indices[cell]]++;
    }
    *result = counts;
    return TM_OK;
}
