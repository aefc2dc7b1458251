#include "postgres.h"

#include "catalog/namespace.h"
#include "lib/stringinfo.h"
#include "miscadmin.h"

#include "pg/runtime/core.h"
#include "pg/text/encoding.h"

/* A conversion wants room for its worst case, so a long text goes through in pieces. */
#define PIECE_BYTES 4096

typedef struct Conversion {
    int from;
    int to;
    Oid procedure;
} Conversion;

bool is_ascii(TmString text)
{
    char all_bits = 0;
    for (size_t i = 0; i < text.length; i++)
        all_bits |= text.bytes[i];
    return !IS_HIGHBIT_SET(all_bits);
}

static void prepare_conversion(Conversion *conversion, int from, int to)
{
    if (OidIsValid(conversion->procedure))
        return;
    *conversion = (Conversion){from, to, FindDefaultConversionProc(from, to)};
    if (!OidIsValid(conversion->procedure))
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("pg_textmine cannot read text in encoding %s", GetDatabaseEncodingName()),
                errhint("Use a database whose encoding can be converted to UTF8."));
}

/* Converts up to the first character that has no equivalent, and returns the bytes it took. */
static size_t convert_some(const Conversion *conversion, TmString text, StringInfo converted)
{
    size_t taken = 0;
    for (int step = 1; step > 0 && taken < text.length; taken += step) {
        char piece[PIECE_BYTES * MAX_CONVERSION_GROWTH + 1];
        CHECK_FOR_INTERRUPTS();
        step = pg_do_encoding_conversion_buf(conversion->procedure, conversion->from,
                                             conversion->to, (unsigned char *)text.bytes + taken,
                                             (int)Min(text.length - taken, PIECE_BYTES),
                                             (unsigned char *)piece, sizeof piece, true);
        appendStringInfoString(converted, piece);
    }
    return taken;
}

TmString to_utf8(TmString text)
{
    static Conversion conversion;
    if (!database_needs_conversion() || is_ascii(text))
        return text;
    prepare_conversion(&conversion, GetDatabaseEncoding(), PG_UTF8);

    StringInfoData converted;
    initStringInfo(&converted);
    for (size_t place = 0; place < text.length;) {
        TmString rest = {text.bytes + place, text.length - place};
        place += convert_some(&conversion, rest, &converted);
        if (place < text.length) {
            appendStringInfoChar(&converted, ' ');
            place += pg_encoding_mblen(conversion.from, text.bytes + place);
        }
    }
    return (TmString){converted.data, converted.len};
}

TmString from_utf8(TmString text)
{
    static Conversion conversion;
    if (!database_needs_conversion() || is_ascii(text))
        return text;
    prepare_conversion(&conversion, PG_UTF8, GetDatabaseEncoding());

    StringInfoData converted;
    initStringInfo(&converted);
    if (convert_some(&conversion, text, &converted) < text.length)
        return (TmString){NULL, 0};
    return (TmString){converted.data, converted.len};
}

TmStrings strings_in_utf8(TmScope *scope, const TmStrings *strings)
{
    if (!database_needs_conversion())
        return *strings;
    TmStringList converted;
    require_ok(scope, tm_string_list_init(scope, &converted));
    for (int32 i = 0; i < strings->count; i++) {
        TmString original = tm_string_at(strings, i), in_utf8 = to_utf8(original);
        require_ok(scope, tm_string_list_append(&converted, in_utf8));
        if (in_utf8.bytes != original.bytes)
            pfree(unconstify(char *, in_utf8.bytes));
    }
    return converted.strings;
}
