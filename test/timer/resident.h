/* What is timed on the GPU apart from the device operations. */
#ifndef TEST_TIMER_RESIDENT_H
#define TEST_TIMER_RESIDENT_H

#include "core/base/strings.h"

TM_BEGIN_C

/* Both add the time of their work to `seconds`. */
TmStatus tokenize_in_gpu_memory(TmScope *scope, const TmStrings *texts, double *seconds,
                                double *tokens);
/* From the host to the GPU, or else within the GPU. */
TmStatus copy_texts_on_gpu(TmScope *scope, const TmStrings *texts, bool from_host, double *seconds);

TM_END_C

#endif
