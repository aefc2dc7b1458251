/* The timer's inputs: folders of raw arrays, which bench/timer.py writes. */
#ifndef TEST_TIMER_INPUTS_H
#define TEST_TIMER_INPUTS_H

#include "core/base/strings.h"
#include "core/topic/factorize.h"

typedef struct Input {
    TmStrings texts;
    TmCsr sparse;
    float *dense;
    int8_t *embeddings;
} Input;

/* Reads the arrays that the folder has, and leaves the others NULL. */
TmStatus read_input(TmScope *scope, const char *folder, Input *input);

#endif
