/* What the procedures on models share. */
#ifndef PG_MODEL_CALLS_PROCEDURES_H
#define PG_MODEL_CALLS_PROCEDURES_H

#include "fmgr.h"

#include "pg/model/model.h"

/* The model that the first argument names, for its owner to change. */
Model model_argument(FunctionCallInfo fcinfo, const char *procedure);
/* Takes the locks, with those for upkeep, enters the model, and migrates it if it is old. */
void open_for_upkeep(Model *model, List *more_locks);

/* The locks that dropping a model takes, and the drop itself. */
List *drop_locks(const Model *model);
void drop_model(Model *model);

/* Tells the caller what a build has made. */
void report_model(const Model *model);

#endif
