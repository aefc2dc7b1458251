/*
 * Counting costs one look-up for each token, so this table is made for it and TmStringSet is not
 * used. A slot holds a short spelling itself, with its number and its latest cell, so that a token
 * touches one cache line, which is fetched while the tokens before it are counted.
 */
#include "core/text/tally.h"

#include <string.h>

#include "core/base/hash.h"
#include "core/text/token_stream.h"

#define KEY_WORDS 3
#define KEY_BYTES (KEY_WORDS * sizeof(uint64_t))
#define FIRST_SLOT_COUNT 128
/* Table and cells start at about the size that prose needs, which saves most of their growing. */
#define BYTES_PER_SPELLING 64
#define BYTES_PER_CELL 10
#define MAX_EXPECTED_BYTES (16 << 20)

/*
 * A short spelling, padded with zeros, which no token holds. For a long one, a word of ones,
 * which no token holds either, and its hash. A free slot's key is all zeros.
 */
typedef struct Key {
    uint64_t words[KEY_WORDS];
} Key;

typedef struct Slot {
    Key key;
    int32_t spelling;
    uint32_t cell_end; /* one past the spelling's latest cell */
} Slot;

struct TmTally {
    TmScope *scope;
    TmStringList spellings;
    void *slot_memory;
    Slot *slots;
    size_t slot_count;
    TmCounts counts;
    uint32_t cell_count;
    size_t cell_capacity;
    int32_t text_count;
    int32_t texts_begun;
};

/* Memory may be read up to `end`. */
static inline Key key_of(TmString spelling, const char *end)
{
    static const uint64_t ones_then_zeros[2 * KEY_WORDS] = {UINT64_MAX, UINT64_MAX, UINT64_MAX};
    if (spelling.length > KEY_BYTES)
        return (Key){{UINT64_MAX, tm_hash_bytes(spelling.bytes, spelling.length), 0}};

    char padded[KEY_BYTES];
    const char *bytes = spelling.bytes;
    if ((size_t)(end - bytes) < KEY_BYTES) {
        memset(padded, 0, KEY_BYTES);
        bytes = memcpy(padded, bytes, spelling.length);
    }
    const char *masks = (const char *)ones_then_zeros + KEY_BYTES - spelling.length;
    Key key;
    for (size_t i = 0; i < KEY_WORDS; i++) {
        uint64_t word, mask;
        memcpy(&word, bytes + i * sizeof word, sizeof word);
        memcpy(&mask, masks + i * sizeof mask, sizeof mask);
        key.words[i] = word & mask;
    }
    return key;
}

static inline uint64_t hash_of(const Key *key)
{
    return tm_hash_word(tm_hash_word(key->words[0], 0), key->words[1] + key->words[2] * 31);
}

static inline bool is_free(const Slot *slot)
{
    return slot->key.words[0] == 0;
}

static inline bool holds(const TmTally *tally, const Slot *slot, const Key *key, TmString spelling)
{
    uint64_t difference = 0;
    for (size_t i = 0; i < KEY_WORDS; i++)
        difference |= slot->key.words[i] ^ key->words[i];
    return difference == 0 &&
           (spelling.length <= KEY_BYTES ||
            tm_string_compare(tm_string_at(&tally->spellings.strings, slot->spelling), spelling) ==
                0);
}

static TmStatus resize_slots(TmTally *tally, size_t count)
{
    char *memory;
    TM_TRY(TM_NEW_ZEROED(tally->scope, memory, (count + 1) * sizeof(Slot)));
    Slot *slots = (Slot *)(memory + -(uintptr_t)memory % sizeof(Slot)); /* each in one cache line */
    for (size_t old = 0; old < tally->slot_count; old++) {
        if (is_free(&tally->slots[old]))
            continue;
        size_t i = hash_of(&tally->slots[old].key);
        while (!is_free(&slots[i & (count - 1)]))
            i++;
        slots[i & (count - 1)] = tally->slots[old];
    }
    tm_free(tally->slot_memory);
    tally->slot_memory = memory;
    tally->slots = slots;
    tally->slot_count = count;
    return TM_OK;
}

static TmStatus reserve_spellings(TmTally *tally, size_t more)
{
    size_t count = TM_MAX(tally->slot_count, FIRST_SLOT_COUNT);
    while (count < 2 * ((size_t)tally->spellings.strings.count + more))
        count *= 2;
    return count > tally->slot_count ? resize_slots(tally, count) : TM_OK;
}

static TmStatus reserve_cells(TmTally *tally, size_t more)
{
    size_t needed = tally->cell_count + more + 1;
    if (needed <= tally->cell_capacity)
        return TM_OK;
    TM_TRY(tm_grow(tally->scope, (void *)&tally->counts.cell_counts, &tally->cell_capacity, needed,
                   sizeof(uint32_t)));
    return TM_RESIZE(tally->scope, tally->counts.cell_spellings, tally->cell_capacity);
}

/* Adds the spelling if it is new, for which room must be reserved. */
static inline TmStatus find_slot(TmTally *tally, TmString spelling, const Key *key, uint64_t hash,
                                 Slot **found)
{
    for (size_t i = hash;; i++) {
        Slot *slot = *found = &tally->slots[i & (tally->slot_count - 1)];
        if (holds(tally, slot, key, spelling))
            return TM_OK;
        if (is_free(slot)) {
            *slot = (Slot){*key, tally->spellings.strings.count, 0};
            return tm_string_list_append(&tally->spellings, spelling);
        }
    }
}

/* The spelling's cell in this text. Whether it is new is a toss-up, so this has no branch. */
static inline uint32_t cell_for(Slot *slot, uint32_t first_cell, uint32_t *cell_count)
{
    uint32_t is_new = slot->cell_end <= first_cell;
    *cell_count += is_new;
    slot->cell_end = (*cell_count & -is_new) | (slot->cell_end & ~-is_new);
    return slot->cell_end - 1;
}

/* Returns the text's first cell. */
static uint32_t begin_text(TmTally *tally, int32_t text)
{
    while (tally->texts_begun <= text)
        tally->counts.text_starts[tally->texts_begun++] = tally->cell_count;
    return tally->counts.text_starts[text];
}

/* Spellings on their way into the table. */
typedef struct Lookups {
    TmString spellings[TM_TOKENS_PER_READ];
    Key keys[TM_TOKENS_PER_READ];
    uint64_t hashes[TM_TOKENS_PER_READ];
} Lookups;

static inline void prepare(const TmTally *tally, Lookups *lookups, uint32_t i, TmString spelling,
                           const char *end)
{
    Key key = key_of(spelling, end);
    uint64_t hash = hash_of(&key);
    const Slot *first = &tally->slots[hash & (tally->slot_count - 1)];
    __builtin_prefetch(first);
    __builtin_prefetch(first + 1);
    lookups->spellings[i] = spelling;
    lookups->keys[i] = key;
    lookups->hashes[i] = hash;
}

static TmStatus count_tokens(TmTally *tally, uint32_t first_cell, const TmStrings *texts,
                             const TmTokens *tokens)
{
    TM_TRY(reserve_spellings(tally, tokens->count));
    TM_TRY(reserve_cells(tally, tokens->count));
    const char *end = texts->bytes + texts->starts[texts->count];
    Lookups lookups;
    uint32_t count = 0;
    for (uint32_t i = 0; i < tokens->count; i++) {
        TmString token = {texts->bytes + tokens->starts[i], tokens->lengths[i]};
        prepare(tally, &lookups, count, token, end);
        count += tm_is_counted(tokens->kinds[i]);
    }

    uint32_t cells[TM_TOKENS_PER_READ], cell_count = tally->cell_count;
    int32_t numbers[TM_TOKENS_PER_READ];
    for (uint32_t i = 0; i < count; i++) {
        Slot *slot;
        TM_TRY(find_slot(tally, lookups.spellings[i], &lookups.keys[i], lookups.hashes[i], &slot));
        cells[i] = cell_for(slot, first_cell, &cell_count);
        numbers[i] = slot->spelling;
    }
    /* In the loop above, each look-up would wait to learn where these stores go. */
    TmCounts counts = tally->counts;
    for (uint32_t cell = tally->cell_count; cell < cell_count; cell++)
        counts.cell_counts[cell] = 0;
    for (uint32_t i = 0; i < count; i++) {
        counts.cell_spellings[cells[i]] = numbers[i];
        counts.cell_counts[cells[i]]++;
    }
    tally->cell_count = cell_count;
    return TM_OK;
}

TmStatus tm_tally_create(TmScope *scope, int32_t text_count, TmTally **created)
{
    TmTally *tally;
    TM_TRY(TM_NEW_ZEROED(scope, tally, 1));
    tally->scope = scope;
    tally->text_count = text_count;
    TM_TRY(tm_string_list_init(scope, &tally->spellings));
    TM_TRY(TM_NEW(scope, tally->counts.text_starts, (size_t)text_count + 1));
    *created = tally;
    return reserve_cells(tally, 0);
}

TmStatus tm_tally_texts(TmTally *tally, int32_t first_text, const TmStrings *texts)
{
    uint32_t starts[TM_TOKENS_PER_READ], lengths[TM_TOKENS_PER_READ];
    uint8_t kinds[TM_TOKENS_PER_READ];
    size_t bytes = TM_MIN(texts->starts[texts->count], MAX_EXPECTED_BYTES);
    TM_TRY(reserve_spellings(tally, bytes / BYTES_PER_SPELLING));
    TM_TRY(reserve_cells(tally, bytes / BYTES_PER_CELL));
    for (int32_t text = 0; text < texts->count; text++) {
        uint32_t first_cell = begin_text(tally, first_text + text);
        TmScanner scanner =
            tm_scanner(texts->bytes, texts->starts[text], texts->starts[text + 1], false);
        while (scanner.position < scanner.end) {
            TmTokens tokens = {.starts = starts, .lengths = lengths, .kinds = kinds};
            tm_read_tokens(&scanner, &tokens);
            TM_TRY(count_tokens(tally, first_cell, texts, &tokens));
            TM_TRY(tm_check_stop(tally->scope));
        }
    }
    return TM_OK;
}

/* The tally's number for each of `spellings`. */
static TmStatus number_spellings(TmTally *tally, const TmStrings *spellings, int32_t *numbers)
{
    const char *end = spellings->bytes + spellings->starts[spellings->count];
    for (int32_t first = 0; first < spellings->count; first += TM_TOKENS_PER_READ) {
        int32_t count = TM_MIN(spellings->count - first, TM_TOKENS_PER_READ);
        Lookups lookups;
        TM_TRY(tm_check_stop(tally->scope));
        TM_TRY(reserve_spellings(tally, (size_t)count));
        for (int32_t i = 0; i < count; i++)
            prepare(tally, &lookups, (uint32_t)i, tm_string_at(spellings, first + i), end);
        for (int32_t i = 0; i < count; i++) {
            Slot *slot;
            TM_TRY(
                find_slot(tally, lookups.spellings[i], &lookups.keys[i], lookups.hashes[i], &slot));
            numbers[first + i] = slot->spelling;
        }
    }
    return TM_OK;
}

/* For a text that may be in two pieces: goes through the slots, which find its earlier cells. */
static TmStatus merge_cells(TmTally *tally, uint32_t first_cell, const TmCounts *counts,
                            int32_t text)
{
    for (uint32_t cell = counts->text_starts[text]; cell < counts->text_starts[text + 1]; cell++) {
        TmString spelling = tm_string_at(&counts->spellings, counts->cell_spellings[cell]);
        Key key = key_of(spelling, spelling.bytes + spelling.length);
        Slot *slot;
        TM_TRY(find_slot(tally, spelling, &key, hash_of(&key), &slot));
        tally->counts.cell_counts[tally->cell_count] = 0;
        uint32_t merged = cell_for(slot, first_cell, &tally->cell_count);
        tally->counts.cell_spellings[merged] = slot->spelling;
        tally->counts.cell_counts[merged] += counts->cell_counts[cell];
        TM_TRY(tm_check_stop(tally->scope));
    }
    return TM_OK;
}

static void copy_cells(TmTally *tally, const TmCounts *counts, int32_t text, const int32_t *numbers)
{
    uint32_t first = counts->text_starts[text], count = counts->text_starts[text + 1] - first;
    int32_t *spellings = tally->counts.cell_spellings + tally->cell_count;
    for (uint32_t i = 0; i < count; i++)
        spellings[i] = numbers[counts->cell_spellings[first + i]];
    memcpy(tally->counts.cell_counts + tally->cell_count, counts->cell_counts + first,
           count * sizeof(uint32_t));
    tally->cell_count += count;
}

TmStatus tm_tally_counts(TmTally *tally, const TmPiece *piece, const TmCounts *counts)
{
    TM_SCRATCH(scratch, tally->scope);
    int32_t *numbers, text_count = piece->texts.count;
    TM_TRY(TM_NEW(scratch, numbers, counts->spellings.count));
    TM_TRY(number_spellings(tally, &counts->spellings, numbers));
    TM_TRY(reserve_cells(tally, counts->text_starts[text_count]));
    for (int32_t text = 0; text < text_count; text++) {
        uint32_t first_cell = begin_text(tally, piece->first_text + text);
        if (text == 0 || text == text_count - 1)
            TM_TRY(merge_cells(tally, first_cell, counts, text));
        else
            copy_cells(tally, counts, text, numbers);
    }
    return TM_OK;
}

TmCounts tm_tally_finish(TmTally *tally)
{
    begin_text(tally, tally->text_count);
    TmCounts counts = tally->counts;
    counts.spellings = tally->spellings.strings;
    tm_free(tally->slot_memory);
    tm_free(tally);
    return counts;
}
