/* HTML's character references. */
#ifndef TM_TEXT_ENTITIES_H
#define TM_TEXT_ENTITIES_H

#include "core/base/strings.h"

typedef struct TmEntity {
    uint32_t code;
    size_t length;        /* without the ampersand; 0 if there is no reference */
    uint32_t second_code; /* or 0; in UTF-8 the two are never longer than the reference */
} TmEntity;

TmEntity tm_entity_after_ampersand(TmString text, bool in_markup);

#endif
