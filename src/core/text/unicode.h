/* Decodes UTF-8 and gives a character's class and script, alike on the CPU and the GPU. */
#ifndef TM_TEXT_UNICODE_H
#define TM_TEXT_UNICODE_H

#include "core/text/unicode_table.h"

/* The table's generator has the same order. */
typedef enum TmClass {
    TM_CLASS_SEPARATOR,
    TM_CLASS_MARK,   /* belongs to the character before it */
    TM_CLASS_JOINER, /* inner-only and invisible, like the soft hyphen */
    TM_CLASS_INNER,  /* inner-only, and elsewhere punctuation, like the hyphen */
    TM_CLASS_PUNCTUATION,
    TM_CLASS_SYMBOL,
    TM_CLASS_EMOJI,
    TM_CLASS_DIGIT,
    TM_CLASS_LETTER,
    TM_CLASS_UNSPACED, /* a letter of a script that is written without spaces */
} TmClass;

/* What a byte that begins no valid character decodes to: a noncharacter, so a separator. */
#define TM_INVALID_CODE 0xffffU

typedef struct TmDecoded {
    uint32_t code;
    uint32_t length; /* in bytes */
} TmDecoded;

/* The character at `bytes`, of which `available`, at least 1, may be read. */
TM_SHARED TmDecoded tm_decode(const char *bytes, size_t available)
{
    uint32_t lead = (uint8_t)bytes[0];
    TmDecoded single = {lead < 0x80 ? lead : TM_INVALID_CODE, 1};
    if (lead < 0xc2 || lead > 0xf4)
        return single;

    uint32_t length = 2 + (lead >= 0xe0) + (lead >= 0xf0);
    if (length > available)
        return single;
    uint32_t code = lead & (0x7fU >> length);
    for (uint32_t i = 1; i < length; i++) {
        if (((uint8_t)bytes[i] & 0xc0) != 0x80)
            return single;
        code = code << 6 | ((uint8_t)bytes[i] & 0x3f);
    }
    bool overlong = (length == 3 && code < 0x800) || (length == 4 && code < 0x10000);
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    TmDecoded decoded = {code, length};
    return overlong || surrogate || code > 0x10ffff ? single : decoded;
}

TM_SHARED TmClass tm_class_of(uint32_t code)
{
    int entry = tm_unicode_entry(code);
    if (entry < TM_CLASS_LETTER)
        return (TmClass)entry;
    return entry - TM_CLASS_LETTER < TM_SCRIPT_COMMON ? TM_CLASS_UNSPACED : TM_CLASS_LETTER;
}

/* A number for tm_script_name, or -1 for what is no letter. */
TM_SHARED int tm_script_of(uint32_t code)
{
    int entry = tm_unicode_entry(code);
    return entry < TM_CLASS_LETTER ? -1 : entry - TM_CLASS_LETTER;
}

#endif
