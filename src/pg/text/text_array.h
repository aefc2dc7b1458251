/* Builds a text[] in place, without a value of its own for each element. */
#ifndef PG_TEXT_TEXT_ARRAY_H
#define PG_TEXT_TEXT_ARRAY_H

#include "catalog/pg_type.h"
#include "lib/stringinfo.h"
#include "utils/array.h"

#include "core/base/strings.h"

typedef struct TextArray {
    StringInfoData bytes;
    int count;
} TextArray;

static inline TextArray text_array_start(void)
{
    TextArray array = {0};
    initStringInfo(&array.bytes);
    array.bytes.len = ARR_OVERHEAD_NONULLS(1);
    memset(array.bytes.data, 0, array.bytes.len);
    return array;
}

static inline void text_array_append(TextArray *array, TmString string)
{
    int size = INTALIGN(VARHDRSZ + string.length);
    enlargeStringInfo(&array->bytes, size);
    char *element = array->bytes.data + array->bytes.len;
    memset(element + size - ALIGNOF_INT, 0, ALIGNOF_INT);
    SET_VARSIZE(element, VARHDRSZ + string.length);
    memcpy(VARDATA(element), string.bytes, string.length);
    array->bytes.len += size;
    array->count++;
}

static inline Datum text_array_finish(TextArray *array)
{
    if (array->count == 0)
        return PointerGetDatum(construct_empty_array(TEXTOID));
    ArrayType *value = (ArrayType *)array->bytes.data;
    SET_VARSIZE(value, array->bytes.len);
    value->ndim = 1;
    value->elemtype = TEXTOID;
    ARR_DIMS(value)[0] = array->count;
    ARR_LBOUND(value)[0] = 1;
    return PointerGetDatum(value);
}

#endif
