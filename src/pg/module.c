#include "postgres.h"

#include "fmgr.h"

#include "pg/runtime/settings.h"

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);

void _PG_init(void)
{
    define_settings();
}
