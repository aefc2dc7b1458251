/*
 * The arrays of each operation's request and result. One description serves the sender, who lists
 * them, and the receiver, who finds and checks them.
 */
#ifndef TM_DEVICE_ARRAYS_H
#define TM_DEVICE_ARRAYS_H

#include "core/base/arena.h"
#include "device/operation.h"

#define TM_MAX_ARRAYS 11

typedef enum TmPart {
    TM_REQUEST,
    TM_RESULT,
} TmPart;

typedef struct TmArray {
    void *field; /* the pointer to it in the call, which on the way holds an offset instead */
    char *contents;
    size_t bytes;
} TmArray;

typedef struct TmArrays {
    TmArray items[TM_MAX_ARRAYS];
    int count;
    size_t bytes;
} TmArrays;

TmStatus tm_list_arrays(TmScope *scope, TmCall *call, TmPart part, TmArrays *arrays);

/*
 * Turns a part's offsets into pointers into the buffer, and lists them. Nothing in that part is
 * trusted: a size, an offset or an index that could lead outside an array gives TM_BAD_INPUT.
 */
TmStatus tm_find_arrays(TmScope *scope, TmCall *call, TmPart part, const TmArena *buffer,
                        TmArrays *arrays);

/* How many times a request's size will usually hold it together with its result. */
double tm_usual_growth(TmOperation operation);

#endif
