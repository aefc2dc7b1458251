/* The worker's visit to one model: one transaction, and at most one batch. */
#ifndef PG_WORKER_VISIT_H
#define PG_WORKER_VISIT_H

#include "datatype/timestamp.h"

typedef enum Outcome {
    NOT_MAINTAINED, /* no such model, or not one for the worker */
    CURRENT,
    WATCHED, /* current, but its partitions can change without a wakeup */
    WORKED,
    BUSY,
    FAILED,
} Outcome;

Outcome visit_model(Oid schema);
/* Whether a procedure has succeeded on the model after that time. */
bool was_updated_since(Oid schema, TimestampTz time);

void begin_transaction(void);
void commit_transaction(void);

#endif
