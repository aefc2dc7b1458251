#include "postgres.h"

#include "access/xact.h"
#include "utils/resowner.h"

#include "pg/runtime/attempt.h"

ErrorData *attempt(void (*work)(void *), void *argument)
{
    MemoryContext caller = CurrentMemoryContext;
    ResourceOwner owner = CurrentResourceOwner;
    ErrorData *volatile error = NULL;
    BeginInternalSubTransaction(NULL);
    MemoryContextSwitchTo(caller);
    PG_TRY();
    {
        work(argument);
        ReleaseCurrentSubTransaction();
    }
    PG_CATCH();
    {
        MemoryContextSwitchTo(caller);
        error = CopyErrorData();
        FlushErrorState();
        RollbackAndReleaseCurrentSubTransaction();
    }
    PG_END_TRY();
    MemoryContextSwitchTo(caller);
    CurrentResourceOwner = owner;
    return error;
}

ErrorData *attempt_unless_canceled(void (*work)(void *), void *argument)
{
    ErrorData *error = attempt(work, argument);
    if (error != NULL && error->sqlerrcode == ERRCODE_QUERY_CANCELED)
        ReThrowError(error);
    return error;
}

char *describe_error(const ErrorData *error)
{
    char *description = pstrdup(error->message);
    if (error->detail != NULL || error->hint != NULL)
        description = psprintf("%s.", description);
    if (error->detail != NULL)
        description = psprintf("%s %s", description, error->detail);
    if (error->hint != NULL)
        description = psprintf("%s %s", description, error->hint);
    return description;
}
