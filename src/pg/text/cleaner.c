#include "postgres.h"

#include "utils/memutils.h"

#include "pg/runtime/core.h"
#include "pg/text/cleaner.h"
#include "pg/text/encoding.h"

struct Cleaner {
    MemoryContext text_context; /* holds one converted text; NULL if none is needed */
};

Cleaner *cleaner_create(TmScope *scope, const ReadingRules *rules)
{
    Cleaner *cleaner = palloc0(sizeof *cleaner);
    if (database_needs_conversion())
        cleaner->text_context =
            AllocSetContextCreate(CurrentMemoryContext, "textmine text", ALLOCSET_DEFAULT_SIZES);
    return cleaner;
}

static TmString converted(Cleaner *cleaner, TmString text)
{
    MemoryContextReset(cleaner->text_context);
    MemoryContext caller = MemoryContextSwitchTo(cleaner->text_context);
    text = to_utf8(text);
    MemoryContextSwitchTo(caller);
    return text;
}

TmString clean_text(Cleaner *cleaner, TmString text)
{
    if (cleaner->text_context != NULL)
        text = converted(cleaner, text);
    return text;
}
