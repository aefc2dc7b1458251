#include "core/base/strings.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/hash.h"
#include "core/base/sort.h"

#define PREFIX_BYTES sizeof(uint64_t)
/* qsort cannot be stopped, so it only gets what it sorts at once. */
#define MAX_COMPARED_STRINGS 256

int tm_string_compare(TmString a, TmString b)
{
    size_t common = TM_MIN(a.length, b.length);
    int order = common > 0 ? memcmp(a.bytes, b.bytes, common) : 0;
    return order != 0 ? order : (a.length > b.length) - (a.length < b.length);
}

static uint64_t bytes_from(TmString string, size_t depth)
{
    uint64_t prefix = 0;
    for (size_t i = depth; i < depth + PREFIX_BYTES; i++)
        prefix = prefix << 8 | (i < string.length ? (unsigned char)string.bytes[i] : 0U);
    return prefix;
}

static int compare_numbered(const void *a, const void *b, void *strings)
{
    return tm_string_compare(tm_string_at(strings, *(const int32_t *)a),
                             tm_string_at(strings, *(const int32_t *)b));
}

/* A stretch of the order whose strings agree in their first `depth` bytes. */
typedef struct Tie {
    int32_t *order;
    size_t count;
    size_t depth;
} Tie;

typedef TM_LIST(Tie) Ties;

/* Sorts by the next bytes, or by length once no string has any, and lists the ties that remain. */
static TmStatus break_tie(TmScope *scope, const TmStrings *strings, Tie tie, uint64_t *keys,
                          Ties *ties)
{
    bool have_ended = true;
    for (size_t i = 0; i < tie.count; i++) {
        TmString string = tm_string_at(strings, tie.order[i]);
        keys[i] = bytes_from(string, tie.depth);
        have_ended &= string.length <= tie.depth;
    }
    for (size_t i = 0; have_ended && i < tie.count; i++)
        keys[i] = tm_string_at(strings, tie.order[i]).length;
    TM_TRY(tm_sort(scope, keys, tie.order, tie.count));

    for (size_t first = 0, end; !have_ended && first < tie.count; first = end) {
        for (end = first + 1; end < tie.count && keys[end] == keys[first];)
            end++;
        Tie remaining = {tie.order + first, end - first, tie.depth + PREFIX_BYTES};
        if (remaining.count > 1)
            TM_TRY(TM_APPEND(scope, *ties, remaining));
    }
    return TM_OK;
}

TmStatus tm_strings_order(TmScope *scope, const TmStrings *strings, int32_t **order)
{
    TM_SCRATCH(scratch, scope);
    uint64_t *keys;
    int32_t *numbers;
    Ties ties = {0};
    TM_TRY(TM_NEW(scratch, keys, strings->count));
    TM_TRY(TM_NEW(scope, numbers, strings->count));
    for (int32_t i = 0; i < strings->count; i++)
        numbers[i] = i;
    TM_TRY(TM_APPEND(scratch, ties, (Tie){numbers, (size_t)strings->count, 0}));
    while (ties.count > 0) {
        Tie tie = ties.items[--ties.count];
        TM_TRY(tm_check_stop(scope));
        if (tie.count > MAX_COMPARED_STRINGS)
            TM_TRY(break_tie(scratch, strings, tie, keys, &ties));
        else
            qsort_r(tie.order, tie.count, sizeof *numbers, compare_numbered, (void *)strings);
    }
    *order = numbers;
    return TM_OK;
}

TmStatus tm_string_list_init(TmScope *scope, TmStringList *list)
{
    *list = (TmStringList){.scope = scope, .start_capacity = 16, .byte_capacity = 128};
    TM_TRY(TM_NEW_ZEROED(scope, list->strings.starts, list->start_capacity));
    return TM_NEW(scope, list->strings.bytes, list->byte_capacity);
}

TmStatus tm_string_list_append(TmStringList *list, TmString string)
{
    TmStrings *strings = &list->strings;
    size_t start = strings->starts[strings->count];
    size_t end = start + string.length;
    if (end > UINT32_MAX || strings->count == INT32_MAX - 1)
        return tm_fail(list->scope, TM_TOO_LARGE, "A list of strings holds at most 4 GB.");
    if ((size_t)strings->count + 2 > list->start_capacity)
        TM_TRY(tm_grow(list->scope, &strings->starts, &list->start_capacity,
                       (size_t)strings->count + 2, sizeof *strings->starts));
    if (end > list->byte_capacity)
        TM_TRY(tm_grow(list->scope, &strings->bytes, &list->byte_capacity, end, 1));
    if (string.length > 0)
        memcpy(strings->bytes + start, string.bytes, string.length);
    strings->starts[++strings->count] = (uint32_t)end;
    return TM_OK;
}

/* A slot holds half of the hash above the string's number plus one; 0 is free. */
#define HASH_HALF 0xffffffff00000000U

static int32_t number_in(uint64_t slot)
{
    return (int32_t)(slot & ~HASH_HALF) - 1;
}

static uint64_t *slot_for(const TmStringSet *set, TmString string, uint64_t hash)
{
    for (size_t i = hash >> 32;; i++) {
        uint64_t *slot = &set->slots[i & (set->slot_count - 1)];
        if (*slot == 0 ||
            ((*slot & HASH_HALF) == (hash & HASH_HALF) &&
             tm_string_compare(tm_string_at(&set->list.strings, number_in(*slot)), string) == 0))
            return slot;
    }
}

static TmStatus double_slots(TmStringSet *set)
{
    size_t count = set->slot_count * 2;
    uint64_t *slots;
    TM_TRY(TM_NEW_ZEROED(set->list.scope, slots, count));
    for (size_t old = 0; old < set->slot_count; old++) {
        if (set->slots[old] == 0)
            continue;
        size_t i = set->slots[old] >> 32;
        while (slots[i & (count - 1)] != 0)
            i++;
        slots[i & (count - 1)] = set->slots[old];
    }
    tm_free(set->slots);
    set->slots = slots;
    set->slot_count = count;
    return TM_OK;
}

TmStatus tm_string_set_init(TmScope *scope, TmStringSet *set)
{
    set->slot_count = 64;
    TM_TRY(TM_NEW_ZEROED(scope, set->slots, set->slot_count));
    return tm_string_list_init(scope, &set->list);
}

static inline TmStatus add_hashed(TmStringSet *set, TmString string, uint64_t hash, int32_t *number)
{
    if ((size_t)set->list.strings.count * 2 >= set->slot_count)
        TM_TRY(double_slots(set));
    uint64_t *slot = slot_for(set, string, hash);
    if (*slot == 0) {
        TM_TRY(tm_string_list_append(&set->list, string));
        *slot = (hash & HASH_HALF) | (uint64_t)set->list.strings.count;
    }
    *number = number_in(*slot);
    return TM_OK;
}

TmStatus tm_string_set_add(TmStringSet *set, TmString string, int32_t *number)
{
    return add_hashed(set, string, tm_hash_bytes(string.bytes, string.length), number);
}

#define GROUP_STRINGS 32

static const uint64_t *first_slot(const TmStringSet *set, uint64_t hash)
{
    return &set->slots[hash >> 32 & (set->slot_count - 1)];
}

/* A lookup waits for memory three times. A group waits for each of the three together. */
static void prefetch_group(const TmStringSet *set, const uint64_t *hashes, int32_t count)
{
    const TmStrings *known = &set->list.strings;
    int32_t numbers[GROUP_STRINGS];
    for (int32_t i = 0; i < count; i++)
        __builtin_prefetch(first_slot(set, hashes[i]));
    for (int32_t i = 0; i < count; i++) {
        uint64_t slot = *first_slot(set, hashes[i]);
        numbers[i] = (slot & HASH_HALF) == (hashes[i] & HASH_HALF) ? number_in(slot) + 1 : 0;
        __builtin_prefetch(&known->starts[numbers[i]]);
    }
    for (int32_t i = 0; i < count; i++)
        __builtin_prefetch(known->bytes + known->starts[numbers[i]]);
}

TmStatus tm_string_set_add_all(TmStringSet *set, const TmStrings *strings, int32_t *numbers)
{
    for (int32_t first = 0, count; first < strings->count; first += count) {
        TM_TRY(tm_check_stop(set->list.scope));
        count = TM_MIN(strings->count - first, GROUP_STRINGS);
        uint64_t hashes[GROUP_STRINGS];
        for (int32_t i = 0; i < count; i++) {
            TmString string = tm_string_at(strings, first + i);
            hashes[i] = tm_hash_bytes(string.bytes, string.length);
        }
        prefetch_group(set, hashes, count);
        for (int32_t i = 0; i < count; i++)
            TM_TRY(
                add_hashed(set, tm_string_at(strings, first + i), hashes[i], &numbers[first + i]));
    }
    return TM_OK;
}

int32_t tm_string_set_find(const TmStringSet *set, TmString string)
{
    return number_in(*slot_for(set, string, tm_hash_bytes(string.bytes, string.length)));
}
