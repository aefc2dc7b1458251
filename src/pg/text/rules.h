/* All that decides a text's terms. */
#ifndef PG_TEXT_RULES_H
#define PG_TEXT_RULES_H

#include "nodes/pg_list.h"

/* The values of a model's option `strip`. */
typedef enum Stripped {
    STRIP_HTML,
    STRIP_BOILERPLATE,
    STRIP_QUOTES,
    STRIP_SIGNATURES,
    STRIP_MENTIONS,
    STRIP_CODE,
    STRIP_IDS,
    STRIP_VALUES,
    STRIP_KINDS,
} Stripped;

/* The numbers are stored in models. */
typedef enum Analysis {
    /* Each word alone, as text_terms and csr_agg take it. */
    WORD_BY_WORD = 0,
    /* The same without variants and acronyms, for as long as a model has the vectors of 0.1. */
    AS_IN_FORMAT_1 = 1,
    /* With compounds, and without the stop words of other languages in the text. */
    IN_CONTEXT = 2,
} Analysis;

/* The lists hold C strings in the database's encoding. */
typedef struct ReadingRules {
    List *languages;  /* as qualified_language names them, the commonest first; at least one */
    List *stop_words; /* besides the languages' own */
    Analysis analysis;
    bool strips[STRIP_KINDS];
    List *boilerplate; /* lines to drop, as find_boilerplate gives them */
    List *id_words;    /* folded: words after which a number is an id, and the shapes of ids */
} ReadingRules;

#endif
