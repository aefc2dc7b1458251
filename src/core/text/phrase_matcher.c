#include "core/text/phrase_matcher.h"

#include <stdlib.h>

#include "core/base/hash.h"
#include "core/base/search.h"
#include "core/text/counts.h"
#include "core/text/fold.h"
#include "core/text/token_stream.h"

#define TEXTS_PER_TASK 64
#define BYTES_PER_THREAD (256 * 1024)
#define FILTER_BITS 18

/* Every counted token is one of the spellings, so its hash is enough to tell which. */
typedef struct Slot {
    uint32_t tag; /* 0 in a free slot */
    int32_t spelling;
} Slot;

typedef struct Matching {
    TmScope *scope;
    const TmPhraseSearch *search;
    Slot *slots;
    size_t slot_mask;
    uint64_t *filter;  /* a bit for each phrase, which spares most pairs the lookup */
    TmMarkRows *parts; /* for each task */
} Matching;

/* One thread's way through a text. */
typedef struct Walk {
    TmScope *scope;
    const Matching *matching;
    const int32_t *terms; /* in the text's language, as `negates` */
    const bool *negates;
    TmString token;
    const char *negation; /* where the last one began */
    int32_t previous;     /* the term just before, or TM_NO_TERM */
    int negation_reach;   /* the number of words in which a term would still be negated */
    TM_LIST(int32_t) marks;
    TM_LIST(int32_t) negated; /* a term for each such use */
    TM_LIST(int64_t) uses;    /* of each of those, at the first of its places */
} Walk;

static uint32_t filter_bit(TmTermPair pair)
{
    return ((uint32_t)pair.first * 0x9e3779b1U + (uint32_t)pair.second) * 0x85ebca6bU >>
           (32 - FILTER_BITS);
}

static bool may_be_phrase(const Walk *walk, TmTermPair pair)
{
    uint32_t bit = filter_bit(pair);
    return (walk->matching->filter[bit / 64] >> bit % 64 & 1) != 0;
}

static uint32_t tag_of(uint64_t hash)
{
    return (uint32_t)(hash >> 32) | 1;
}

static Slot *slot_for(const Matching *matching, uint64_t hash)
{
    size_t place = hash & matching->slot_mask;
    while (matching->slots[place].tag != tag_of(hash) && matching->slots[place].tag != 0)
        place = (place + 1) & matching->slot_mask;
    return &matching->slots[place];
}

/* -1 for a token that is not counted. In passes, so that the cache misses overlap. */
static void find_spellings(const Walk *walk, const TmTokens *tokens, int32_t *spellings)
{
    const Matching *matching = walk->matching;
    uint64_t hashes[TM_TOKENS_PER_READ];
    for (uint32_t i = 0; i < tokens->count; i++) {
        hashes[i] =
            tm_hash_bytes(matching->search->texts->bytes + tokens->starts[i], tokens->lengths[i]);
        __builtin_prefetch(&matching->slots[hashes[i] & matching->slot_mask]);
    }
    for (uint32_t i = 0; i < tokens->count; i++) {
        const Slot *slot = slot_for(matching, hashes[i]);
        spellings[i] = slot->tag != 0 && tm_is_counted(tokens->kinds[i]) ? slot->spelling : -1;
        __builtin_prefetch(&walk->terms[slot->spelling]);
    }
}

static TmStatus pass_negated_term(Walk *walk, int32_t term)
{
    const TmPhrases *phrases = walk->matching->search->phrases;
    TmString span = {walk->negation, walk->token.bytes + walk->token.length - walk->negation};
    TmFoldBuffer buffer;
    TmString wording = tm_fold(span, false, &buffer);
    for (int32_t i = 0, phrase;
         (phrase = tm_phrases_find(phrases, (TmTermPair){TM_NEGATION - i, term})) >= 0; i++)
        if (tm_string_compare(tm_string_at(walk->matching->search->spellings, phrase), wording) ==
            0)
            TM_TRY(TM_APPEND(walk->scope, walk->marks, phrase));
    return TM_APPEND(walk->scope, walk->negated, term);
}

static TmStatus pass_term(Walk *walk, int32_t term)
{
    TmTermPair pair = {walk->previous, term};
    if (may_be_phrase(walk, pair) && pair.first != TM_NO_TERM) {
        int32_t phrase = tm_phrases_find(walk->matching->search->phrases, pair);
        if (phrase >= 0)
            TM_TRY(TM_APPEND(walk->scope, walk->marks, phrase));
    }
    if (walk->negation_reach > 0)
        TM_TRY(pass_negated_term(walk, term));
    walk->previous = term;
    walk->negation_reach = 0;
    return TM_OK;
}

static TmStatus pass_word(Walk *walk, int32_t spelling)
{
    int32_t entry = walk->terms[spelling];
    if (entry == TM_NO_TERM || walk->negates[spelling]) {
        walk->previous = TM_NO_TERM;
        walk->negation = walk->negates[spelling] ? walk->token.bytes : walk->negation;
        walk->negation_reach =
            walk->negates[spelling] ? 1 + TM_NEGATION_REACH : TM_MAX(walk->negation_reach - 1, 0);
        return TM_OK;
    }
    if (entry >= 0)
        return pass_term(walk, entry);
    const int32_t *list = walk->matching->search->reading->lists.items + TM_TERM_LIST(entry);
    for (int32_t i = 1; i <= list[0]; i++)
        TM_TRY(pass_term(walk, list[i]));
    return TM_OK;
}

static TmStatus pass_token(Walk *walk, const char *last_end, int32_t spelling)
{
    if (spelling < 0 || tm_is_phrase_break(last_end, walk->token.bytes)) {
        walk->previous = TM_NO_TERM;
        walk->negation_reach = 0;
    }
    return spelling >= 0 ? pass_word(walk, spelling) : TM_OK;
}

/* Most tokens neither end a phrase nor bear on a negation, and one test passes over those. */
static TmStatus pass_tokens(Walk *walk, const TmTokens *tokens, const char **last_end)
{
    const char *bytes = walk->matching->search->texts->bytes;
    int32_t spellings[TM_TOKENS_PER_READ];
    find_spellings(walk, tokens, spellings);
    for (uint32_t i = 0; i < tokens->count; i++) {
        int32_t known = TM_MAX(spellings[i], 0), entry = walk->terms[known];
        const char *start = bytes + tokens->starts[i];
        if ((spellings[i] < 0) | (entry < TM_NO_TERM) | walk->negates[known] |
            (walk->negation_reach > 0) | may_be_phrase(walk, (TmTermPair){walk->previous, entry})) {
            walk->token = (TmString){start, tokens->lengths[i]};
            TM_TRY(pass_token(walk, *last_end, spellings[i]));
        } else {
            walk->previous = entry;
        }
        *last_end = start + tokens->lengths[i];
    }
    return TM_OK;
}

static TmStatus mark_mostly_negated(Walk *walk, int32_t text)
{
    const TmCounts *counts = &walk->matching->search->reading->counts;
    int32_t *negated = walk->negated.items, count = (int32_t)walk->negated.count;
    qsort(negated, (size_t)count, sizeof *negated, tm_compare_int32);
    TM_TRY(TM_RESERVE(walk->scope, walk->uses, count));
    for (int32_t i = 0; i < count; i++)
        walk->uses.items[i] = 0;
    for (uint32_t cell = counts->text_starts[text]; cell < counts->text_starts[text + 1]; cell++) {
        int32_t place = tm_find_sorted(negated, count, walk->terms[counts->cell_spellings[cell]]);
        if (place >= 0)
            walk->uses.items[place] += counts->cell_counts[cell];
    }
    for (int32_t first = 0, end = 0; first < count; first = end) {
        while (end < count && negated[end] == negated[first])
            end++;
        if (2 * (int64_t)(end - first) >= walk->uses.items[first])
            TM_TRY(TM_APPEND(walk->scope, walk->marks, tm_negation_mark(negated[first])));
    }
    return TM_OK;
}

static TmStatus walk_text(Walk *walk, int32_t text)
{
    const TmPhraseSearch *search = walk->matching->search;
    const TmStrings *texts = search->texts;
    walk->marks.count = walk->negated.count = 0;
    if (search->reading->counts.spellings.count == 0)
        return TM_OK;
    walk->terms = tm_terms_in(search->reading, search->reading->languages[text]);
    walk->negates = search->negates + (walk->terms - search->reading->terms);
    walk->previous = TM_NO_TERM;
    walk->negation_reach = 0;

    uint32_t starts[TM_TOKENS_PER_READ], lengths[TM_TOKENS_PER_READ];
    uint8_t kinds[TM_TOKENS_PER_READ];
    TmScanner scanner =
        tm_scanner(texts->bytes, texts->starts[text], texts->starts[text + 1], false);
    const char *last_end = texts->bytes + scanner.position;
    while (scanner.position < scanner.end) {
        TmTokens tokens = {.starts = starts, .lengths = lengths, .kinds = kinds};
        TM_TRY(tm_check_stop(walk->scope));
        tm_read_tokens(&scanner, &tokens);
        TM_TRY(pass_tokens(walk, &tokens, &last_end));
    }
    return walk->negated.count > 0 ? mark_mostly_negated(walk, text) : TM_OK;
}

static TmStatus match_some_texts(void *work, int64_t first, int64_t end)
{
    const Matching *matching = work;
    TM_SCRATCH(scratch, matching->scope);
    Walk walk = {scratch, matching};
    for (int64_t text = first; text < end; text++) {
        TM_TRY(walk_text(&walk, (int32_t)text));
        TM_TRY(tm_mark_rows_add(matching->scope, &matching->parts[first / TEXTS_PER_TASK],
                                walk.marks.items, walk.marks.count));
    }
    return TM_OK;
}

static TmStatus prepare(Matching *matching)
{
    TmScope *scope = matching->scope;
    const TmPhraseSearch *search = matching->search;
    const TmStrings *spellings = &search->reading->counts.spellings;
    size_t slots = 2;
    while (slots < 2 * (size_t)spellings->count)
        slots *= 2;
    matching->slot_mask = slots - 1;
    TM_TRY(TM_NEW_ZEROED(scope, matching->slots, slots));
    for (int32_t i = 0; i < spellings->count; i++) {
        TM_TRY(tm_check_stop(scope));
        TmString spelling = tm_string_at(spellings, i);
        uint64_t hash = tm_hash_bytes(spelling.bytes, spelling.length);
        *slot_for(matching, hash) = (Slot){tag_of(hash), i};
    }
    TM_TRY(TM_NEW_ZEROED(scope, matching->filter, (1 << FILTER_BITS) / 64));
    for (int32_t phrase = 0; phrase < tm_phrase_count(search->phrases); phrase++) {
        TmTermPair pair = tm_phrase_terms(search->phrases, phrase);
        uint32_t bit = filter_bit(pair);
        matching->filter[bit / 64] |= (uint64_t)(pair.first >= 0) << bit % 64;
    }
    return TM_NEW_ZEROED(scope, matching->parts, search->texts->count / TEXTS_PER_TASK + 1);
}

TmStatus tm_match_phrases(TmScope *scope, const TmPhraseSearch *search, TmMarkRows *rows)
{
    TM_SCRATCH(scratch, scope);
    const TmStrings *texts = search->texts;
    Matching matching = {scratch, search};
    TM_TRY(prepare(&matching));
    TM_TRY(tm_run_in_ranges(scratch, texts->starts[texts->count] / BYTES_PER_THREAD, texts->count,
                            TEXTS_PER_TASK, match_some_texts, &matching));
    for (int32_t text = 0; text < texts->count; text++) {
        TmMarks marks = tm_mark_row(&matching.parts[text / TEXTS_PER_TASK], text % TEXTS_PER_TASK);
        TM_TRY(tm_mark_rows_add(scope, rows, marks.marks, (size_t)marks.count));
    }
    return TM_OK;
}
