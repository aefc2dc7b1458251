#include "core/text/lines.h"

#include "core/text/fold.h"
#include "core/text/unicode.h"

#define LONG_NUMBER_DIGITS 4
/* A longer word goes in pieces, which tm_fold has room for. */
#define PIECE_CHARACTERS 32

/* Takes what stands between blanks off `rest`. It is empty if it is an address or a number. */
static TmString take_chunk(TmString *rest)
{
    const char *start = rest->bytes, *end = rest->bytes + rest->length;
    while (start < end && tm_is_blank_byte(*start))
        start++;
    const char *next = start;
    int digits = 0;
    bool varies = false, is_ascii = true;
    for (; next < end && !tm_is_blank_byte(*next); next++) {
        digits += tm_is_ascii_digit(*next);
        varies |= *next == '@' || (*next == '/' && next > start && next[-1] == ':');
        is_ascii &= (unsigned char)*next < 0x80;
    }
    *rest = (TmString){next, (size_t)(end - next)};
    /* Unspaced text is one chunk, whatever it mentions. */
    bool is_left_out = is_ascii && (varies || digits >= LONG_NUMBER_DIGITS);
    return (TmString){start, is_left_out ? 0 : (size_t)(next - start)};
}

/* Takes the first word off `chunk`. It is empty if there is none. */
static TmString take_word(TmString *chunk)
{
    size_t start = 0, end = 0;
    for (int characters = 0; end < chunk->length;) {
        TmDecoded next = tm_decode(chunk->bytes + end, chunk->length - end);
        TmClass type = tm_class_of(next.code);
        bool is_base = type >= TM_CLASS_DIGIT;
        bool is_attached = type == TM_CLASS_MARK || type == TM_CLASS_JOINER;
        if (characters > 0 && (is_base ? characters == PIECE_CHARACTERS : !is_attached))
            break;
        characters += is_base;
        end += next.length;
        start = characters == 0 ? end : start;
    }
    TmString word = {chunk->bytes + start, end - start};
    *chunk = (TmString){chunk->bytes + end, chunk->length - end};
    return word;
}

static bool is_word_byte(char byte)
{
    return tm_is_ascii_letter(byte) || tm_is_ascii_digit(byte);
}

/* A small hash of an ASCII word in lower case, or of a key's first word. */
static int32_t lead_of(TmString word)
{
    uint32_t hash = 0;
    for (size_t i = 0; i < word.length && word.bytes[i] != ' '; i++)
        hash = hash * 31 + (uint8_t)tm_ascii_lower(word.bytes[i]);
    return (int32_t)(hash & UINT16_MAX);
}

static bool is_leading_byte(char byte)
{
    return (unsigned char)byte < 0x80 && !is_word_byte(byte);
}

/* Most lines start with a word and a space, and need no look at their chunks. Else -1. */
static int32_t plain_lead(TmString line)
{
    line = tm_after(line, tm_span(line, tm_is_blank_byte));
    size_t letters = tm_span(tm_first(line, PIECE_CHARACTERS), tm_is_ascii_letter);
    return letters > 0 && (letters == line.length || tm_is_blank_byte(line.bytes[letters]))
               ? lead_of(tm_first(line, letters))
               : -1;
}

/* That of the line's key, or -1 unless plain ASCII tells it. */
static int32_t line_lead(TmString line)
{
    int32_t lead = plain_lead(line);
    if (lead >= 0)
        return lead;
    while (line.length > 0) {
        TmString chunk = take_chunk(&line);
        chunk = tm_first(tm_after(chunk, tm_span(chunk, is_leading_byte)), PIECE_CHARACTERS + 1);
        size_t length = tm_span(chunk, is_word_byte);
        if (chunk.length == 0)
            continue;
        bool is_whole = length == chunk.length || is_leading_byte(chunk.bytes[length]);
        return is_whole && length <= PIECE_CHARACTERS ? lead_of(tm_first(chunk, length)) : -1;
    }
    return -1;
}

TmString tm_line_key(TmString line, int32_t wanted_words, TmKeyBuffer *buffer)
{
    size_t length = 0;
    TmString chunk = {line.bytes, 0};
    while (wanted_words > 0 && chunk.length + line.length > 0) {
        if (chunk.length == 0)
            chunk = take_chunk(&line);
        TmFoldBuffer folded;
        TmString word = tm_fold(take_word(&chunk), false, &folded);
        if (word.length == 0)
            continue;
        if (length + word.length >= sizeof buffer->bytes)
            break;
        memcpy(buffer->bytes + length, word.bytes, word.length);
        length += word.length;
        buffer->bytes[length++] = ' ';
        wanted_words--;
    }
    return (TmString){buffer->bytes, length};
}

TmString tm_next_filled_line(TmString rest)
{
    for (TmString line; tm_take_line(&rest, &line);)
        if (tm_trimmed(line).length > 0)
            return tm_trimmed(line);
    return rest;
}

TmStatus tm_line_set_init(TmScope *scope, TmLineSet *set)
{
    *set = (TmLineSet){0};
    TM_TRY(tm_string_set_init(scope, &set->keys));
    return tm_string_set_init(scope, &set->openings);
}

TmStatus tm_line_set_add(TmLineSet *set, TmString line)
{
    TmKeyBuffer buffer;
    TmString key = tm_line_key(line, TM_ALL_WORDS, &buffer);
    if (key.length == 0)
        return TM_OK;
    int32_t lead = lead_of(key), number;
    set->leads[lead / 64] |= (uint64_t)1 << lead % 64;
    TM_TRY(tm_string_set_add(&set->keys, key, &number));
    return tm_string_set_add(&set->openings, tm_line_key(line, TM_OPENING_WORDS, &buffer), &number);
}

static bool lacks_lead(const TmLineSet *set, int32_t lead)
{
    return lead >= 0 && (set->leads[lead / 64] >> lead % 64 & 1) == 0;
}

bool tm_begins_none_of(const TmLineSet *first, const TmLineSet *second, TmString line)
{
    int32_t lead = plain_lead(line);
    return lacks_lead(first, lead) && lacks_lead(second, lead);
}

TmLineMatch tm_match_line(const TmLineSet *set, TmString line)
{
    if (lacks_lead(set, line_lead(line)))
        return TM_OTHER_LINE;
    TmKeyBuffer key;
    TmString opening = tm_line_key(line, TM_OPENING_WORDS, &key);
    if (opening.length == 0)
        return TM_WITHOUT_WORDS;
    return tm_string_set_find(&set->openings, opening) >= 0 &&
                   tm_string_set_find(&set->keys, tm_line_key(line, TM_ALL_WORDS, &key)) >= 0
               ? TM_LISTED_LINE
               : TM_OTHER_LINE;
}
