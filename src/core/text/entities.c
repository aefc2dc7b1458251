#include "core/text/entities.h"

#include <stdlib.h>
#include <string.h>
#include <unicode/utf16.h>

#include "core/text/ascii.h"
#include "core/text/entity_table.h"

static int compare_names(const void *name, const void *entity)
{
    return strcmp(name, ((const TmNamedEntity *)entity)->name);
}

static const TmNamedEntity *entity_named(const char *name)
{
    return bsearch(name, tm_named_entities, TM_LENGTH(tm_named_entities), sizeof *tm_named_entities,
                   compare_names);
}

static TmEntity named_entity(TmString text, bool in_markup)
{
    char name[sizeof tm_named_entities->name] = {0}, lower[sizeof name] = {0};
    size_t length = 0;
    for (; length < TM_MIN(text.length, sizeof name - 1); length++) {
        char byte = text.bytes[length];
        if (!tm_is_ascii_letter(byte) && !tm_is_ascii_digit(byte))
            break;
        name[length] = byte;
        lower[length] = tm_ascii_lower(byte);
    }
    const TmNamedEntity *entity = entity_named(name);
    /* Text that was put in capitals has &NBSP;. */
    if (entity == NULL)
        entity = entity_named(lower);
    if (entity == NULL)
        return (TmEntity){0};
    uint32_t code = entity->codes[0];
    if (tm_starts_with(tm_after(text, length), ";"))
        return (TmEntity){code, length + 1, entity->codes[1]};
    /* Sloppy markup leaves the semicolon off. But "cut&copy" is prose, and "&copy=2" a link's. */
    bool is_common = code == '&' || code == '"' || code == 0xa0;
    bool is_meant = is_common || (in_markup && entity->may_lack_semicolon &&
                                  !tm_starts_with(tm_after(text, length), "="));
    return (TmEntity){code, is_meant ? length : 0};
}

static uint32_t character_numbered(uint32_t number)
{
    /* Browsers read 128 to 159 as Windows-1252. These are the ones that stand within words. */
    static const uint16_t windows[32] = {
        [0x0a] = 0x160, [0x0c] = 0x152, [0x0e] = 0x17d, [0x12] = 0x2019,
        [0x1a] = 0x161, [0x1c] = 0x153, [0x1e] = 0x17e, [0x1f] = 0x178};
    uint32_t code = number >= 0x80 && number < 0xa0 ? windows[number - 0x80] : number;
    return code == 0 || code > 0x10ffff || U_IS_SURROGATE(code) ? ' ' : code;
}

static TmEntity numeric_entity(TmString text)
{
    bool is_hex = tm_starts_with(text, "#x");
    size_t first = is_hex ? 2 : 1, end = first;
    uint32_t number = 0;
    for (; end < text.length; end++) {
        char digit = tm_ascii_lower(text.bytes[end]);
        bool is_decimal = tm_is_ascii_digit(digit);
        if (!is_decimal && !(is_hex && digit >= 'a' && digit <= 'f'))
            break;
        number = TM_MIN(number, 0x110000) * (is_hex ? 16 : 10) +
                 (uint32_t)(is_decimal ? digit - '0' : digit - 'a' + 10);
    }
    if (end == first)
        return (TmEntity){0};
    return (TmEntity){character_numbered(number), end + tm_starts_with(tm_after(text, end), ";")};
}

TmEntity tm_entity_after_ampersand(TmString text, bool in_markup)
{
    return tm_starts_with(text, "#") ? numeric_entity(text) : named_entity(text, in_markup);
}
