#include "core/matrix/shorten.h"

#include <string.h>

typedef struct Shortening {
    const TmCsr *whole;
    TmCsr *shortened;
} Shortening;

TM_VECTORIZED static int32_t count_at_least(TmRow row, float least)
{
    int32_t count = 0;
    for (int32_t cell = 0; cell < row.length; cell++)
        count += row.values[cell] >= least;
    return count;
}

/* A value that `length` cells reach, and more only by a tie. Positive floats order as their bits.
 */
static float least_kept(TmRow row, int32_t length)
{
    float least = 0;
    uint32_t bits = 0;
    for (uint32_t bit = 1U << 30, reaching = row.length; bit != 0 && reaching > (uint32_t)length;
         bit >>= 1) {
        uint32_t higher = bits | bit;
        float value;
        memcpy(&value, &higher, sizeof value);
        int32_t count = count_at_least(row, value);
        if (count < length)
            continue;
        bits = higher;
        least = value;
        reaching = count;
    }
    return least;
}

static TmStatus shorten_some_rows(void *work, int64_t first, int64_t end)
{
    const Shortening *shortening = work;
    const TmCsr *shortened = shortening->shortened;
    for (int64_t i = first; i < end; i++) {
        TmRow row = tm_csr_row(shortening->whole, (int32_t)i);
        int64_t place = shortened->starts[i];
        int32_t room_for_ties = (int32_t)(shortened->starts[i + 1] - place);
        float least = least_kept(row, room_for_ties);
        for (int32_t cell = 0; cell < row.length; cell++)
            room_for_ties -= row.values[cell] > least;
        for (int32_t cell = 0; cell < row.length; cell++) {
            if (row.values[cell] < least || (row.values[cell] == least && room_for_ties-- <= 0))
                continue;
            shortened->indices[place] = row.indices[cell];
            shortened->values[place++] = row.values[cell];
        }
    }
    return TM_OK;
}

TmStatus tm_csr_shorten(TmScope *scope, const TmCsr *whole, int32_t length, TmCsr *shortened)
{
    int64_t cells = tm_csr_cells(whole);
    TM_TRY(tm_csr_allocate(scope, whole->rows, whole->columns,
                           TM_MIN(cells, (int64_t)whole->rows * length), shortened));
    for (int32_t row = 0; row < whole->rows; row++)
        shortened->starts[row + 1] =
            shortened->starts[row] + TM_MIN(tm_csr_row(whole, row).length, length);
    return tm_run_on_rows(scope, whole->rows, cells, shorten_some_rows,
                          &(Shortening){whole, shortened});
}
