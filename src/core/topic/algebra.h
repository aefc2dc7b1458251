/*
 * The heavy steps of a factorization, which each device supplies. The algorithm itself, in
 * solve.c and start.c, is written once against them and handles only small square matrices.
 */
#ifndef TM_TOPIC_ALGEBRA_H
#define TM_TOPIC_ALGEBRA_H

#include "core/topic/factorize.h"

TM_BEGIN_C

#define TM_LANES 8
/* The SVD behind the start follows this many more directions than there are topics. */
#define TM_EXTRA_DIRECTIONS 10

/* A topic whose squared length in one factor is below this has no say in updating the other. */
#define TM_DEAD_TOPIC 1e-20F

typedef enum TmSide {
    TM_DOCUMENTS,
    TM_TERMS,
} TmSide;

typedef struct TmAlgebra TmAlgebra;

/* A tall dense matrix in the device's memory, with a row for each document or for each term. */
typedef struct TmPanel {
    TmSide side;
    int32_t rows;
    int32_t width; /* a multiple of TM_LANES; columns that are not in use hold zeros */
    float *values;
    void *allocation;
    TmAlgebra *algebra;
} TmPanel;

/* Squared lengths, summed over the topics' parts of WH: of an update's change, and its result. */
typedef struct TmMovement {
    double change;
    double size;
} TmMovement;

typedef struct TmRule {
    TmSolver solver;
    /* HALS moves each weight by this multiple of its best step. Below 2, the error cannot rise. */
    float relaxation;
} TmRule;

/* Plain pointers are to host memory. V is never empty here. */
struct TmAlgebra {
    /* Takes in V times `scale`. Called once, before the rest. */
    TmStatus (*load)(TmAlgebra *, const TmFactorizeRequest *, double scale);
    TmStatus (*allocate)(TmAlgebra *, TmPanel *);
    void (*release)(TmPanel *);
    TmStatus (*write)(TmAlgebra *, const float *values, TmPanel *);
    TmStatus (*read)(TmAlgebra *, const TmPanel *, float *values);

    /* to = V·from or Vᵀ·from, as their sides require. */
    TmStatus (*multiply)(TmAlgebra *, const TmPanel *from, TmPanel *to);
    /* to = from·matrix, with each column raised to its floor unless `floors` is NULL. */
    TmStatus (*transform)(TmAlgebra *, const TmPanel *from, const float *matrix,
                          const float *floors, TmPanel *to);
    /* panelᵀ·panel; in double precision throughout if `precise`. */
    TmStatus (*gram)(TmAlgebra *, const TmPanel *, bool precise, double *gram);
    /*
     * Improves one factor while the other is fixed. `movement` may be NULL. From the first update
     * on, they take turns and nothing else writes to them.
     */
    TmStatus (*update)(TmAlgebra *, TmRule, const TmPanel *fixed, TmPanel *factor,
                       TmMovement *movement);
    /* The inner product of V and WH, in double precision. */
    TmStatus (*overlap)(TmAlgebra *, const TmPanel *w, const TmPanel *h, double *overlap);

    int32_t rows[2]; /* of a panel on each side; set before load */
};

/* tm_factorize on the device that `algebra` stands for. */
TmStatus tm_factorize_with(TmScope *scope, TmAlgebra *algebra, const TmFactorizeRequest *request,
                           TmFactors *factors);

static inline TmMovement tm_total_movement(const TmMovement *parts, size_t count)
{
    TmMovement total = {0, 0};
    for (size_t i = 0; i < count; i++) {
        total.change += parts[i].change;
        total.size += parts[i].size;
    }
    return total;
}

static inline int32_t tm_panel_width(int32_t columns)
{
    return (columns + TM_LANES - 1) / TM_LANES * TM_LANES;
}

static inline size_t tm_panel_size(const TmPanel *panel)
{
    return (size_t)panel->rows * (size_t)panel->width;
}

static inline void tm_panel_leave(TmPanel *panel)
{
    if (panel->values != NULL)
        panel->algebra->release(panel);
}

static inline TmPanel tm_panel_shape(TmAlgebra *algebra, TmSide side, int32_t columns)
{
    TmPanel panel = {side, algebra->rows[side], tm_panel_width(columns), NULL, NULL, algebra};
    return panel;
}

/* Makes a panel, not yet filled, that is released when `name` leaves its block. */
#define TM_PANEL(name, algebra, side, columns)                                                     \
    __attribute__((cleanup(tm_panel_leave))) TmPanel name = /* NOLINT */                           \
        tm_panel_shape(algebra, side, columns);                                                    \
    TM_TRY((algebra)->allocate(algebra, &(name)))

TM_END_C

#endif
