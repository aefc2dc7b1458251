#include "core/model/mark_tallies.h"

TmStatus tm_tally_marks(TmMarkTallies *tallies, int32_t vertex, TmMarks marks, int32_t sign)
{
    if (vertex < 0 || marks.count == 0)
        return TM_OK;
    while (tallies->by_vertex.count <= (size_t)vertex)
        TM_TRY(TM_APPEND(tallies->scope, tallies->by_vertex, (TmMarks){0}));

    /* One block holds the marks, and then their counts. */
    TmMarks old = tallies->by_vertex.items[vertex];
    size_t room = (size_t)old.count + marks.count;
    int32_t *merged, count = 0;
    TM_TRY(TM_NEW(tallies->scope, merged, 2 * room));
    for (int32_t i = 0, j = 0; i < old.count || j < marks.count;) {
        bool in_old = j == marks.count || (i < old.count && old.marks[i] <= marks.marks[j]);
        bool in_new = i == old.count || (j < marks.count && marks.marks[j] <= old.marks[i]);
        merged[count] = in_old ? old.marks[i] : marks.marks[j];
        merged[room + count] = (in_old ? old.documents[i] : 0) + (in_new ? sign : 0);
        count += merged[room + count] > 0;
        i += in_old;
        j += in_new;
    }
    tm_free((void *)old.marks);
    tallies->by_vertex.items[vertex] = (TmMarks){count, merged, merged + room};
    return TM_OK;
}
