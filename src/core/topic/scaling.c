#include "core/topic/scaling.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>

/* Bounds on the exponent of a largest value: in V unscaled, in a start's W, and in a result. */
#define V_RANGE 8
#define START_RANGE 20
#define RESULT_RANGE 100

/* Stands for the exponent of a topic that is all zeros. */
#define ABSENT INT_MIN
#define ROWS_PER_STOP_CHECK 1024

/* A factor in host memory. */
typedef struct Weights {
    float *values;
    int32_t rows;
    int32_t width;
} Weights;

void tm_scaling_init(TmScaling *scaling, float largest_value)
{
    int exponent = largest_value > 0 ? ilogbf(largest_value) : 0;
    *scaling = (TmScaling){.v = abs(exponent) > V_RANGE ? exponent : 0};
    for (int topic = 0; topic < TM_MAX_TOPICS; topic++)
        scaling->h[topic] = scaling->v / 2;
}

/* The exponent of each topic's largest weight. */
static TmStatus find_peaks(TmScope *scope, Weights weights, int32_t topics, int *peaks)
{
    float largest[TM_MAX_TOPICS] = {0};
    for (int32_t row = 0; row < weights.rows; row++) {
        if (row % ROWS_PER_STOP_CHECK == 0)
            TM_TRY(tm_check_stop(scope));
        const float *values = weights.values + (size_t)row * weights.width;
        for (int32_t topic = 0; topic < topics; topic++)
            largest[topic] = TM_MAX(values[topic], largest[topic]);
    }
    for (int32_t topic = 0; topic < topics; topic++)
        peaks[topic] = largest[topic] > 0 ? ilogbf(largest[topic]) : ABSENT;
    return TM_OK;
}

static TmStatus copy_scaled(TmScope *scope, Weights from, int32_t topics, const double *scales,
                            Weights to)
{
    for (int32_t row = 0; row < from.rows; row++) {
        if (row % ROWS_PER_STOP_CHECK == 0)
            TM_TRY(tm_check_stop(scope));
        const float *source = from.values + (size_t)row * from.width;
        float *target = to.values + (size_t)row * to.width;
        for (int32_t topic = 0; topic < topics; topic++)
            target[topic] = (float)(source[topic] * scales[topic]);
    }
    return TM_OK;
}

static TmStatus write_scaled(TmScope *scope, Weights start, const double *scales, TmPanel *panel)
{
    TM_SCRATCH(scratch, scope);
    Weights padded = {NULL, panel->rows, panel->width};
    TM_TRY(TM_NEW_ZEROED(scratch, padded.values, tm_panel_size(panel)));
    TM_TRY(copy_scaled(scope, start, start.width, scales, padded));
    return panel->algebra->write(panel->algebra, padded.values, panel);
}

/* Each topic of H gets a peak near 1, or, if it has none, the topic of W does. */
TmStatus tm_scaling_write_start(TmScope *scope, const TmFactorizeRequest *request,
                                TmScaling *scaling, TmPanel *w, TmPanel *h)
{
    int32_t topics = request->topics;
    Weights start_w = {request->start_w, w->rows, topics};
    Weights start_h = {request->start_h, h->rows, topics};
    int w_peaks[TM_MAX_TOPICS], h_peaks[TM_MAX_TOPICS], peak = ABSENT;
    TM_TRY(find_peaks(scope, start_w, topics, w_peaks));
    TM_TRY(find_peaks(scope, start_h, topics, h_peaks));
    for (int32_t topic = 0; topic < topics; topic++)
        if (w_peaks[topic] != ABSENT && h_peaks[topic] != ABSENT)
            peak = TM_MAX(peak, w_peaks[topic] + h_peaks[topic] - scaling->v);
    if (peak != ABSENT && abs(peak) > START_RANGE)
        scaling->start_excess = peak;

    double w_scales[TM_MAX_TOPICS], h_scales[TM_MAX_TOPICS];
    for (int32_t topic = 0; topic < topics; topic++) {
        if (h_peaks[topic] != ABSENT)
            scaling->h[topic] = h_peaks[topic];
        else if (w_peaks[topic] != ABSENT)
            scaling->h[topic] = scaling->v + scaling->start_excess - w_peaks[topic];
        w_scales[topic] = ldexp(1, scaling->h[topic] - scaling->v - scaling->start_excess);
        h_scales[topic] = ldexp(1, -scaling->h[topic]);
    }
    TM_TRY(write_scaled(scope, start_w, w_scales, w));
    return write_scaled(scope, start_h, h_scales, h);
}

static TmStatus read_weights(TmScope *scope, const TmPanel *panel, int32_t topics, Weights *weights,
                             int *peaks)
{
    *weights = (Weights){NULL, panel->rows, panel->width};
    TM_TRY(TM_NEW(scope, weights->values, tm_panel_size(panel)));
    TM_TRY(panel->algebra->read(panel->algebra, panel, weights->values));
    return find_peaks(scope, *weights, topics, peaks);
}

/* Drops the padding in place. */
static TmStatus hand_over(TmScope *scope, Weights padded, int32_t topics, const double *scales,
                          float **factor)
{
    TM_TRY(copy_scaled(scope, padded, topics, scales, (Weights){padded.values, 0, topics}));
    *factor = padded.values;
    return TM_RESIZE(scope, *factor, (size_t)padded.rows * topics);
}

TmStatus tm_scaling_read_factors(TmScope *scope, const TmScaling *scaling, int32_t topics,
                                 const TmPanel *w, const TmPanel *h, TmFactors *factors)
{
    Weights padded_w, padded_h;
    int w_peaks[TM_MAX_TOPICS], h_peaks[TM_MAX_TOPICS];
    TM_TRY(read_weights(scope, w, topics, &padded_w, w_peaks));
    TM_TRY(read_weights(scope, h, topics, &padded_h, h_peaks));

    double w_scales[TM_MAX_TOPICS] = {0}, h_scales[TM_MAX_TOPICS] = {0};
    for (int32_t topic = 0; topic < topics; topic++) {
        if (w_peaks[topic] == ABSENT || h_peaks[topic] == ABSENT)
            continue;
        int exponent = scaling->h[topic];
        int w_peak = w_peaks[topic] + scaling->v - exponent, h_peak = h_peaks[topic] + exponent;
        /* The start's split of a topic between the factors is kept unless it may not fit. */
        if (abs(w_peak) > RESULT_RANGE || abs(h_peak) > RESULT_RANGE)
            exponent += (w_peak - h_peak) / 2;
        w_scales[topic] = ldexp(1, scaling->v - exponent);
        h_scales[topic] = ldexp(1, exponent);
    }
    TM_TRY(hand_over(scope, padded_w, topics, w_scales, &factors->w));
    return hand_over(scope, padded_h, topics, h_scales, &factors->h);
}
