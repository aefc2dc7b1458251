/* Gram matrices of tall matrices, on the CPU. */
#ifndef TM_TOPIC_GRAM_H
#define TM_TOPIC_GRAM_H

#include "core/base/team.h"
#include "core/topic/kernels.h"

/* tallᵀ·tall. If `precise`, it is in double precision throughout and the width may be any. */
TmStatus tm_gram(TmScope *scope, TmTeam *team, TmBlock tall, bool precise, double *gram);

#endif
