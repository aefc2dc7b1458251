/*
 * Every vertex votes for the best of itself and its neighbors (see cover/votes.c). A change spreads
 * hop by hop: degree and mean similarity, relevance, votes. Each hop is taken as a difference, so
 * that the edges of a vertex are read only if its own rank or vote is in question.
 */
#include "core/graph/update/stages.h"

typedef struct FormerRank {
    int32_t vertex;
    TmRank rank;
} FormerRank;

typedef struct Election {
    TmGraphUpdate *update;
    TM_LIST(FormerRank) former; /* those of the reshaped vertices first */
    TmNumberSet rekeyed;
    TmNumberSet undecided; /* whose choice has fallen in rank */
} Election;

static TmRecord *rerank(Election *election, int32_t vertex)
{
    TmRecord *record = tm_edit(election->update, vertex);
    if (!record->is_reranked)
        TM_PUSH(election->update, election->former, (FormerRank){vertex, record->rank});
    record->is_reranked = true;
    return record;
}

static void measure(Election *election, int32_t vertex)
{
    TmEdges edges = tm_edges(election->update, vertex);
    TmRank rank = {.degree = (uint32_t)edges.count};
    TM_FOR_EACH (edge, edges)
        rank.similarity_sum += edge->similarity;
    rerank(election, vertex)->rank = rank;
}

static void compare_with_neighbors(Election *election, FormerRank former)
{
    TmGraphUpdate *update = election->update;
    TmRank *rank = &tm_edit(update, former.vertex)->rank;
    TmEdges edges = tm_neighborhood(update, former.vertex);
    TM_FOR_EACH (edge, edges) {
        const TmRecord *other = tm_record(update, edge->vertex);
        rank->outdone += tm_outdoes(*rank, other->rank);
        if (other->is_reshaped)
            continue;
        if (other->rank.degree == 0)
            tm_refuse_vertex(update, former.vertex, "disagrees with a neighbor");
        uint32_t gain = tm_outdoes(other->rank, *rank) - tm_outdoes(other->rank, former.rank);
        if (gain != 0)
            rerank(election, edge->vertex)->rank.outdone += gain;
    }
}

static bool outranks(TmGraphUpdate *update, int32_t a, int32_t b)
{
    int order = tm_compare_ranks(tm_record(update, a)->rank, tm_record(update, b)->rank);
    return order != 0 ? order > 0 : tm_precedes(update, a, b);
}

static void tally(TmGraphUpdate *update, int32_t candidate, int32_t votes)
{
    if (candidate == TM_NO_VERTEX)
        return;
    tm_edit(update, candidate)->voters += votes;
    tm_note(update, &update->elected, candidate);
}

static void cast_vote(TmGraphUpdate *update, int32_t voter, int32_t choice)
{
    int32_t before = tm_record(update, voter)->vote;
    if (choice == before)
        return;
    tally(update, before, -1);
    tally(update, choice, 1);
    tm_edit(update, voter)->vote = choice;
}

static void choose_again(TmGraphUpdate *update, int32_t voter)
{
    TmEdges edges = tm_neighborhood(update, voter);
    int32_t choice = voter;
    TmRank best = tm_record(update, voter)->rank;
    TM_FOR_EACH (edge, edges) {
        TmRank rank = tm_record(update, edge->vertex)->rank;
        int order = tm_compare_ranks(rank, best);
        if (order > 0 || (order == 0 && tm_precedes(update, edge->vertex, choice))) {
            choice = edge->vertex;
            best = rank;
        }
    }
    cast_vote(update, voter, tm_record(update, voter)->is_ended ? TM_NO_VERTEX : choice);
    tm_pause(update);
}

/* `direction` is 1 for better, and -1 for worse. Another key may be either. */
static bool may_have_moved(Election *election, FormerRank former, int direction)
{
    return tm_compare_ranks(tm_record(election->update, former.vertex)->rank, former.rank) ==
               direction ||
           tm_has_number(&election->rekeyed, former.vertex);
}

static void doubt(Election *election, int32_t voter, int32_t fallen)
{
    const TmRecord *record = tm_record(election->update, voter);
    if (record->vote != fallen || record->is_reshaped)
        return;
    /* A template's bare line has thousands of satellites with no other neighbor to turn to. */
    if (record->rank.degree > 1 || voter == fallen || outranks(election->update, voter, fallen))
        tm_note(election->update, &election->undecided, voter);
}

static void canvass(TmGraphUpdate *update, int32_t voter, int32_t risen)
{
    const TmRecord *record = tm_record(update, voter);
    if (!record->is_reshaped && record->vote != risen && outranks(update, risen, record->vote))
        cast_vote(update, voter, risen);
}

static void find_undecided(Election *election)
{
    TmGraphUpdate *update = election->update;
    TM_FOR_EACH (former, election->former) {
        if (tm_record(update, former->vertex)->voters == 0 ||
            !may_have_moved(election, *former, -1))
            continue;
        TmEdges edges = tm_neighborhood(update, former->vertex);
        doubt(election, former->vertex, former->vertex);
        TM_FOR_EACH (edge, edges)
            doubt(election, edge->vertex, former->vertex);
        tm_pause(update);
    }
}

static void let_risen_canvass(Election *election)
{
    TmGraphUpdate *update = election->update;
    TM_FOR_EACH (former, election->former) {
        if (!may_have_moved(election, *former, 1))
            continue;
        TmEdges edges = tm_neighborhood(update, former->vertex);
        canvass(update, former->vertex, former->vertex);
        TM_FOR_EACH (edge, edges)
            canvass(update, edge->vertex, former->vertex);
        tm_pause(update);
    }
}

void tm_update_votes(TmGraphUpdate *update)
{
    Election election = {update};
    TM_FOR_EACH (change, update->changes)
        if (change->kind == TM_REKEYED_VERTEX)
            tm_note(update, &election.rekeyed, change->vertex);
    TM_FOR_EACH (vertex, update->reshaped) {
        measure(&election, *vertex);
        tm_pause(update);
    }
    for (size_t i = 0, reshaped = election.former.count; i < reshaped; i++) {
        compare_with_neighbors(&election, election.former.items[i]);
        tm_pause(update);
    }
    find_undecided(&election);
    let_risen_canvass(&election);
    TM_FOR_EACH (voter, update->reshaped)
        choose_again(update, *voter);
    tm_need(update, tm_sort_number_set(update->scope, &election.undecided));
    TM_FOR_EACH (voter, election.undecided)
        choose_again(update, *voter);
    tm_free(election.former.items);
    tm_number_set_free(&election.undecided);
}
