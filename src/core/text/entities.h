/* HTML's character references. */
#ifndef TM_TEXT_ENTITIES_H
#define TM_TEXT_ENTITIES_H

#include "core/base/strings.h"

typedef struct TmEntity {
    uint32_t code; /* in UTF-8 never longer than the reference */
    size_t length; /* without the ampersand; 0 if there is no reference */
} TmEntity;

TmEntity tm_entity_after_ampersand(TmString text);

#endif
