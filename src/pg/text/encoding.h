/* Between the database's encoding and UTF-8, in which devices and ICU work. */
#ifndef PG_TEXT_ENCODING_H
#define PG_TEXT_ENCODING_H

#include "mb/pg_wchar.h"

#include "core/base/strings.h"

/* SQL_ASCII is read as UTF-8, in which bytes that are not valid separate tokens. */
static inline bool database_needs_conversion(void)
{
    return GetDatabaseEncoding() != PG_UTF8 && GetDatabaseEncoding() != PG_SQL_ASCII;
}

static inline TmString string_of(const char *characters)
{
    return (TmString){characters, strlen(characters)};
}

bool is_ascii(TmString text);

/*
 * Both return their argument if there is nothing to convert, and else a palloc'd string. For a
 * character that the other side lacks, the first gives a space and the second a NULL string.
 */
TmString to_utf8(TmString text);
TmString from_utf8(TmString text);
/* Likewise for many, whose copies are in `scope`. */
TmStrings strings_in_utf8(TmScope *scope, const TmStrings *strings);

#endif
