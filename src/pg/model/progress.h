/* The phase of long work on a model: shown to other sessions, and told to the one that waits. */
#ifndef PG_MODEL_PROGRESS_H
#define PG_MODEL_PROGRESS_H

typedef struct Model Model;

typedef struct Activity {
    char phase[32];
    float done; /* of the whole work, from 0 to 1 */
} Activity;

typedef struct Progress {
    struct ActivitySlot *slot;
    double began;
    int64 documents; /* that the work is about */
    double from;     /* the present phase's part of the whole */
    double to;
} Progress;

/* The phase lasts until the next, or until the model is left. It ends at `to` of the whole. */
void begin_phase(Model *model, const char *phase, double to);
void advance_phase(Model *model, int64 done, int64 total);

bool current_activity(const Model *model, Activity *activity);

/* For what the caller of a procedure is told, and the worker's log is spared. */
int notice_level(void);

#endif
