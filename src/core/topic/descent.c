#include "core/topic/descent.h"

#include <string.h>

void tm_descent_prepare(TmDescent *descent, const float *gram, int32_t topics)
{
    descent->topics = topics;
    descent->gram = gram;
    for (int32_t i = 0; i < topics; i++) {
        float squared_length = gram[(size_t)i * topics + i];
        descent->squared_lengths[i] = squared_length;
        descent->inverses[i] = tm_descent_inverse(squared_length);
    }
}

/* Returns the topic whose step gains most, and its gain, or -1 if none gains more than `*gain`. */
static inline int32_t best_topic(const TmDescent *descent, const double *weights,
                                 const double *slopes, double *gain)
{
    int32_t topics = descent->topics, best = -1;
    double gains[TM_MAX_TOPICS], most = *gain;
    for (int32_t i = 0; i < topics; i++)
        gains[i] = tm_descent_gain(tm_descent_step(weights[i], slopes[i], descent->inverses[i]),
                                   slopes[i], descent->squared_lengths[i]);
    for (int32_t i = 0; i < topics; i++) {
        best = gains[i] > most ? i : best;
        most = TM_MAX(gains[i], most);
    }
    *gain = most;
    return best;
}

TM_VECTORIZED double tm_descend(const TmDescent *descent, double *slopes, double negligible_gain,
                                float *weights)
{
    int32_t topics = descent->topics;
    double precise[TM_MAX_TOPICS], gains = 0;
    memset(precise, 0, (size_t)topics * sizeof *precise);
    for (int32_t steps = tm_descent_max_steps(topics); steps > 0; steps--) {
        double gain = negligible_gain;
        int32_t best = best_topic(descent, precise, slopes, &gain);
        if (best < 0)
            break;
        double step = tm_descent_step(precise[best], slopes[best], descent->inverses[best]);
        const float *overlaps = descent->gram + (size_t)best * topics;
        for (int32_t i = 0; i < topics; i++)
            slopes[i] -= step * overlaps[i];
        precise[best] += step;
        gains += gain;
    }
    for (int32_t i = 0; i < topics; i++)
        weights[i] = tm_descent_weight(precise[i]);
    return gains;
}
