/*
 * The service's messages. The input's first byte picks a valid request or reply, and each further
 * three spoil one of its bytes. Whatever is then accepted must be safe to compute with.
 */
#include <string.h>

#include "device/arrays.h"
#include "fuzz/fuzz.h"
#include "harness/sample_calls.h"

#define BUFFER_BYTES 1024
#define MEMORY_LIMIT (4 << 20)
/* A valid request may ask for billions of iterations. */
#define STOP_CHECKS 200

static void pack(TmScope *scope, TmCall *call, TmPart part, TmArena *buffer)
{
    TmArrays arrays;
    CHECK_OK(tm_list_arrays(scope, call, part, &arrays));
    for (const TmArray *array = arrays.items; array < arrays.items + arrays.count; array++) {
        char *place = tm_arena_take(buffer, array->bytes);
        CHECK(place != NULL);
        memcpy(place, array->contents, array->bytes);
        uintptr_t offset = (uintptr_t)(place - buffer->base);
        memcpy(array->field, &offset, sizeof offset);
    }
}

static void spoil(TmString edits, char *fields, size_t field_bytes, const TmArena *buffer)
{
    for (const char *edit = edits.bytes; edit + 3 <= edits.bytes + edits.length; edit += 3) {
        size_t place = (size_t)(uint8_t)edit[0] << 7 | (uint8_t)edit[1] >> 1;
        if (edit[1] & 1)
            fields[place % field_bytes] = edit[2];
        else
            buffer->base[place % buffer->used] = edit[2];
    }
}

/* In the buffer, the sanitizer would not see a read that strays from one array to the next. */
static void move_apart(TmScope *scope, const TmArrays *arrays)
{
    for (const TmArray *array = arrays->items; array < arrays->items + arrays->count; array++) {
        char *copy = exact_copy(scope, (TmString){array->contents, array->bytes});
        memcpy(array->field, (void *)&copy, sizeof copy);
    }
}

static bool has_run_long(void *checks)
{
    return ++*(int *)checks > STOP_CHECKS;
}

/* The client must accept any result that the service gives. */
static bool serve(TmScope *scope, TmCall *call)
{
    int checks = 0;
    tm_scope_configure(scope, &(TmScopeOptions){MEMORY_LIMIT, 1, has_run_long, &checks});
    TmStatus status = tm_device_run(&tm_cpu_device, scope, call);
    tm_scope_configure(scope, &(TmScopeOptions){0});
    if (status != TM_OK)
        return false;

    TmArrays arrays;
    CHECK_OK(tm_list_arrays(scope, call, TM_RESULT, &arrays));
    TmArena buffer = {.size = arrays.bytes + 2 * TM_ARENA_GAP * TM_MAX_ARRAYS};
    CHECK_OK(TM_NEW(scope, buffer.base, buffer.size));
    pack(scope, call, TM_RESULT, &buffer);
    CHECK_OK(tm_find_arrays(scope, call, TM_RESULT, &buffer, &arrays));
    return true;
}

void fuzz(TmScope *scope, TmString input)
{
    if (input.length == 0)
        return;
    TmPart part = input.bytes[0] & 1 ? TM_RESULT : TM_REQUEST;
    TmCall call = sample_call(((uint8_t)input.bytes[0] >> 1) % TM_OPERATION_COUNT);
    if (part == TM_RESULT)
        CHECK_OK(tm_device_run(&tm_cpu_device, scope, &call));

    TmArena buffer = {.size = BUFFER_BYTES};
    CHECK_OK(TM_NEW_ZEROED(scope, buffer.base, buffer.size));
    pack(scope, &call, part, &buffer);
    TmString edits = {input.bytes + 1, input.length - 1};
    if (part == TM_RESULT)
        spoil(edits, (char *)&call.result, sizeof call.result, &buffer);
    else
        spoil(edits, (char *)&call, offsetof(TmCall, result), &buffer);

    TmArrays arrays;
    TmStatus status = tm_find_arrays(scope, &call, part, &buffer, &arrays);
    CHECK(status == TM_OK || (status == TM_BAD_INPUT && edits.length > 0));
    if (status != TM_OK)
        return;
    move_apart(scope, &arrays);
    if (part == TM_REQUEST)
        CHECK(serve(scope, &call) || edits.length > 0);
}
