#include "core/graph/stories.h"

#define TIES 5
/* A head's ties to its parent weigh at least its mass over this. */
#define MASS_PER_LINK 40
#define UNIT_WEIGHT ((uint64_t)TM_SIMILARITY_ONE * TM_SIMILARITY_ONE)

/* The closest of the edges that were offered, in that order. */
typedef struct Closest {
    size_t room;
    size_t count;
    TmNeighbor items[TM_MOST_DELEGATES];
} Closest;

static bool is_closer(const TmGraphView *view, TmNeighbor a, TmNeighbor b)
{
    return a.similarity != b.similarity ? a.similarity > b.similarity
                                        : view->precedes(view->owner, a.vertex, b.vertex);
}

static bool would_keep(const TmGraphView *view, const Closest *closest, TmNeighbor edge)
{
    return closest->count < closest->room ||
           is_closer(view, edge, closest->items[closest->count - 1]);
}

static void keep(const TmGraphView *view, Closest *closest, TmNeighbor edge)
{
    closest->count += closest->count < closest->room;
    size_t place = closest->count - 1;
    for (; place > 0 && is_closer(view, edge, closest->items[place - 1]); place--)
        closest->items[place] = closest->items[place - 1];
    closest->items[place] = edge;
}

int32_t tm_find_head(const TmGraphView *view, int32_t vertex)
{
    const TmRecord *record = view->record(view->owner, vertex);
    if (tm_is_kept(record) || record->kept_stars == 0)
        return vertex;
    if (record->kept_stars == 1)
        return record->kept_xor;
    TmNeighbor best = {vertex};
    TmEdges edges = view->edges(view->owner, vertex);
    TM_FOR_EACH (edge, edges)
        if (edge->similarity >= best.similarity &&
            tm_is_kept(view->record(view->owner, edge->vertex)) && is_closer(view, *edge, best))
            best = *edge;
    return best.vertex;
}

TmSimilarity tm_tie_floor(TmEdges edges)
{
    TmSimilarity best[TIES] = {0};
    TM_FOR_EACH (edge, edges) {
        if (edge->similarity <= best[TIES - 1])
            continue;
        int place = TIES - 1;
        for (; place > 0 && edge->similarity > best[place - 1]; place--)
            best[place] = best[place - 1];
        best[place] = edge->similarity;
    }
    return best[TIES - 1];
}

typedef struct Link {
    int32_t head;
    uint64_t weight;
} Link;

/* What a head's delegates are tied to. The first link is to the head itself. */
typedef struct Links {
    size_t count;
    Link items[1 + TM_MOST_DELEGATES * TIES];
} Links;

static void add_ties(const TmGraphView *view, int32_t delegate, Links *links)
{
    Closest ties;
    ties.room = TIES;
    ties.count = 0;
    TmSimilarity floor = view->record(view->owner, delegate)->tie_floor;
    TmEdges edges = view->edges(view->owner, delegate);
    TM_FOR_EACH (edge, edges)
        if (edge->similarity >= floor && would_keep(view, &ties, *edge))
            keep(view, &ties, *edge);
    for (size_t i = 0; i < ties.count; i++) {
        int32_t head = view->record(view->owner, ties.items[i].vertex)->head;
        size_t place = 0;
        while (place < links->count && links->items[place].head != head)
            place++;
        if (place == links->count)
            links->items[links->count++] = (Link){head};
        links->items[place].weight += (uint64_t)ties.items[i].similarity * ties.items[i].similarity;
    }
}

static bool outranks(const TmGraphView *view, int32_t a, int32_t b)
{
    int level_a = tm_head_level(view->record(view->owner, a)->rank.degree);
    int level_b = tm_head_level(view->record(view->owner, b)->rank.degree);
    return level_a != level_b ? level_a > level_b : view->precedes(view->owner, a, b);
}

void tm_find_delegates(const TmGraphView *view, int32_t head, TmDelegates *delegates)
{
    Closest members;
    members.room = TM_MOST_DELEGATES - 1;
    members.count = 0;
    TmEdges edges = view->edges(view->owner, head);
    TM_FOR_EACH (edge, edges)
        if (would_keep(view, &members, *edge) &&
            view->record(view->owner, edge->vertex)->head == head)
            keep(view, &members, *edge);
    delegates->count = 0;
    delegates->items[delegates->count++] = head;
    for (size_t i = 0; i < members.count; i++)
        delegates->items[delegates->count++] = members.items[i].vertex;
}

int32_t tm_find_parent(const TmGraphView *view, const TmDelegates *delegates)
{
    int32_t head = delegates->items[0];
    Links links;
    links.count = 1;
    links.items[0] = (Link){head};
    for (size_t i = 0; i < delegates->count; i++)
        add_ties(view, delegates->items[i], &links);

    Link best = {TM_NO_VERTEX};
    for (const Link *link = links.items + 1; link < links.items + links.count; link++)
        if (link->weight >= TM_MAX(best.weight, 1) && outranks(view, link->head, head) &&
            (link->weight > best.weight || view->precedes(view->owner, link->head, best.head)))
            best = *link;
    uint64_t mass = delegates->count * UNIT_WEIGHT + links.items[0].weight;
    return best.weight * MASS_PER_LINK >= mass ? best.head : TM_NO_VERTEX;
}
