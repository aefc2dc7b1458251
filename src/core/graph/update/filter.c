/*
 * The filter of cover/filter.c, as equations. A center is judged once, by the first kept center
 * next to it that goes before it. That pair is the moment of its trial. A satellite is then shared
 * if another of its centers is kept, or is removed at a later moment.
 *
 * So every outcome depends only on earlier moments, and there is one solution. Trying again each
 * center whose inputs have changed, until none has, ends at it.
 */
#include "core/base/sort.h"
#include "core/graph/update/stages.h"

typedef struct Trial {
    int32_t judge;
    int32_t center;
} Trial;

typedef struct Filter {
    TmGraphUpdate *update;
    TmNumberSet waiting; /* centers, for the next round */
    TmNumberSet exposed; /* vertices whose adopter may be another */
    TmHubs hubs;
} Filter;

static bool goes_first(TmGraphUpdate *update, int32_t a, int32_t b)
{
    uint32_t degree_a = tm_record(update, a)->rank.degree;
    uint32_t degree_b = tm_record(update, b)->rank.degree;
    return degree_a != degree_b ? degree_a > degree_b : tm_precedes(update, a, b);
}

static bool is_earlier(TmGraphUpdate *update, Trial a, Trial b)
{
    return a.judge != b.judge ? goes_first(update, a.judge, b.judge)
                              : goes_first(update, a.center, b.center);
}

static void keep_if_later(TmGraphUpdate *update, int32_t center, int32_t ignored, Trial *last)
{
    Trial trial = {tm_record(update, center)->remover, center};
    if (trial.judge != TM_NO_VERTEX && center != ignored &&
        (last->judge == TM_NO_VERTEX || is_earlier(update, *last, trial)))
        *last = trial;
}

/* The last removal of one of the vertex's centers. It has no judge if there is none. */
static Trial last_removal(TmGraphUpdate *update, int32_t vertex, int32_t ignored)
{
    Trial last = {TM_NO_VERTEX};
    TmEdges edges = tm_neighborhood(update, vertex);
    keep_if_later(update, vertex, ignored, &last);
    TM_FOR_EACH (edge, edges)
        keep_if_later(update, edge->vertex, ignored, &last);
    return last;
}

static void summon_if_center(Filter *filter, int32_t vertex)
{
    if (tm_record(filter->update, vertex)->is_center)
        tm_note(filter->update, &filter->waiting, vertex);
}

static void summon_centers_of(Filter *filter, int32_t vertex)
{
    TmEdges edges = tm_neighborhood(filter->update, vertex);
    summon_if_center(filter, vertex);
    TM_FOR_EACH (edge, edges)
        summon_if_center(filter, edge->vertex);
}

/* A vertex's kept stars but for one center's. The center is right only if the count is 1. */
typedef struct OtherStars {
    int32_t count;
    int32_t center;
} OtherStars;

static OtherStars other_kept_stars(const TmRecord *record, int32_t center, const TmRecord *fate)
{
    bool is_kept = tm_is_kept(fate);
    return (OtherStars){record->kept_stars - is_kept, record->kept_xor ^ (is_kept ? center : 0)};
}

/* One of the vertex's centers has another fate. With two other kept stars, nobody can tell. */
static void disturb(Filter *filter, int32_t vertex, int32_t center, const TmRecord *fate)
{
    TmGraphUpdate *update = filter->update;
    const TmRecord *record = tm_record(update, vertex);
    OtherStars others = other_kept_stars(record, center, fate);
    if (others.count == 1)
        tm_note(update, &filter->waiting, others.center);
    if (others.count != 0)
        return;
    tm_note(update, &filter->exposed, vertex);
    if (record->stars > fate->is_center)
        summon_centers_of(filter, vertex);
}

static void disturb_star(Filter *filter, int32_t center)
{
    const TmRecord *fate = tm_record(filter->update, center);
    TmEdges satellites = tm_neighborhood(filter->update, center);
    disturb(filter, center, center, fate);
    TM_FOR_EACH (satellite, satellites)
        disturb(filter, satellite->vertex, center, fate);
}

static void add_star(TmRecord *record, int32_t center, int32_t stars, int32_t kept_stars)
{
    record->stars += stars;
    record->kept_stars += kept_stars;
    record->kept_xor ^= kept_stars != 0 ? center : 0;
}

static void set_fate(Filter *filter, int32_t center, bool is_center, int32_t remover)
{
    TmGraphUpdate *update = filter->update;
    TmRecord *record = tm_edit(update, center);
    int32_t stars = is_center - record->is_center, kept_stars = -tm_is_kept(record);
    record->is_center = is_center;
    record->remover = remover;
    kept_stars += tm_is_kept(record);
    if (stars != 0 || kept_stars != 0) {
        TmEdges satellites = tm_neighborhood(update, center);
        add_star(record, center, stars, kept_stars);
        TM_FOR_EACH (satellite, satellites)
            add_star(tm_edit(update, satellite->vertex), center, stars, kept_stars);
        summon_centers_of(filter, center);
        tm_note(update, &update->stars, center);
    }
    disturb_star(filter, center);
}

/* The counts name a single kept neighbor, which spares a hub the visit of all the others. */
static int32_t find_judge(TmGraphUpdate *update, int32_t center)
{
    const TmRecord *record = tm_record(update, center);
    OtherStars others = other_kept_stars(record, center, record);
    if (others.count <= 1)
        return others.count == 1 && goes_first(update, others.center, center) ? others.center
                                                                              : TM_NO_VERTEX;
    int32_t first = center;
    TmEdges neighbors = tm_neighborhood(update, center);
    TM_FOR_EACH (neighbor, neighbors)
        if (tm_is_kept(tm_record(update, neighbor->vertex)) &&
            goes_first(update, neighbor->vertex, first))
            first = neighbor->vertex;
    return first != center ? first : TM_NO_VERTEX;
}

/* Counts decide for most satellites. The edges of the others are read until the outcome is sure. */
static bool is_mostly_shared(TmGraphUpdate *update, Trial trial)
{
    TmEdges satellites = tm_edges(update, trial.center);
    int32_t own = tm_is_kept(tm_record(update, trial.center));
    size_t shared = 0, open = 0, half = satellites.count / 2;
    for (size_t i = 0; i < satellites.count && shared <= half; i++) {
        const TmRecord *record = tm_record(update, satellites.items[i].vertex);
        shared += record->kept_stars > own;
        open += record->kept_stars <= own && record->stars > 1;
    }
    for (size_t i = 0; i < satellites.count && shared <= half && shared + open > half; i++) {
        const TmRecord *record = tm_record(update, satellites.items[i].vertex);
        if (record->kept_stars > own || record->stars <= 1)
            continue;
        Trial last = last_removal(update, satellites.items[i].vertex, trial.center);
        shared += last.judge != TM_NO_VERTEX && is_earlier(update, trial, last);
        open--;
    }
    return shared > half;
}

static void try_center(Filter *filter, int32_t center)
{
    TmGraphUpdate *update = filter->update;
    const TmRecord *record = tm_record(update, center);
    if (!record->is_center)
        return;
    int32_t remover = find_judge(update, center);
    if (remover != TM_NO_VERTEX && !is_mostly_shared(update, (Trial){remover, center}))
        remover = TM_NO_VERTEX;
    if (remover != record->remover)
        set_fate(filter, center, true, remover);
}

static void count_star(TmGraphUpdate *update, TmRecord *record, int32_t center)
{
    const TmRecord *fate = tm_record(update, center);
    add_star(record, center, fate->is_center, tm_is_kept(fate));
}

static void recount_stars(Filter *filter, int32_t vertex)
{
    TmGraphUpdate *update = filter->update;
    TmRecord *record = tm_edit(update, vertex);
    TmEdges edges = tm_neighborhood(update, vertex);
    int32_t kept_before = record->kept_stars;
    record->stars = record->kept_stars = record->kept_xor = 0;
    count_star(update, record, vertex);
    TM_FOR_EACH (edge, edges)
        count_star(update, record, edge->vertex);
    if (TM_MIN(kept_before, record->kept_stars) < 2) {
        summon_centers_of(filter, vertex);
        tm_note(update, &filter->exposed, vertex);
    }
}

static void summon_if_swapped(Filter *filter, TmDegrees moved, int32_t center)
{
    if (tm_may_have_swapped(moved, tm_degrees(filter->update, center)))
        tm_note(filter->update, &filter->waiting, center);
}

/* A judge that has another turn may now come before or after one that removed a rival. */
static void compare_judges(Filter *filter, int32_t vertex, int32_t center, int32_t rival)
{
    TmGraphUpdate *update = filter->update;
    int32_t judge = tm_record(update, center)->remover, other = tm_record(update, rival)->remover;
    if (other == TM_NO_VERTEX || other == judge ||
        !tm_may_have_swapped(tm_degrees(update, judge), tm_degrees(update, other)))
        return;
    tm_note(update, &filter->waiting, rival);
    tm_note(update, &filter->exposed, vertex);
}

static void move_trial_for(Filter *filter, int32_t vertex, int32_t center)
{
    TmGraphUpdate *update = filter->update;
    const TmRecord *record = tm_record(update, vertex);
    if (record->kept_stars == 1)
        tm_note(update, &filter->waiting, record->kept_xor);
    if (record->kept_stars != 0 || record->stars <= 1)
        return;
    TmEdges edges = tm_neighborhood(update, vertex);
    compare_judges(filter, vertex, center, vertex);
    TM_FOR_EACH (edge, edges)
        compare_judges(filter, vertex, center, edge->vertex);
}

static void move_trial(Filter *filter, int32_t center)
{
    TmEdges satellites = tm_neighborhood(filter->update, center);
    tm_note(filter->update, &filter->waiting, center);
    move_trial_for(filter, center, center);
    TM_FOR_EACH (satellite, satellites)
        move_trial_for(filter, satellite->vertex, center);
}

/* A reshaped center may have another turn, and so may all the trials that it holds. */
static void reschedule_judge(Filter *filter, int32_t judge)
{
    TmGraphUpdate *update = filter->update;
    TmDegrees own = tm_degrees(update, judge);
    bool has_kept_its_turn = tm_has_kept_its_turn(update, &filter->hubs, judge);
    TmEdges neighbors = tm_edges(update, judge);
    TM_FOR_EACH (neighbor, neighbors) {
        const TmRecord *record = tm_record(update, neighbor->vertex);
        if (!record->is_center)
            continue;
        summon_if_swapped(filter, own, neighbor->vertex);
        if (has_kept_its_turn)
            continue;
        if (record->remover == TM_NO_VERTEX)
            summon_if_swapped(filter, (TmDegrees){0, own.high}, neighbor->vertex);
        else if (record->remover == judge)
            move_trial(filter, neighbor->vertex);
        else if (tm_may_have_swapped(own, tm_degrees(update, record->remover)))
            tm_note(update, &filter->waiting, neighbor->vertex);
    }
}

static void summon_rivals(Filter *filter, int32_t vertex, TmDegrees moved, int32_t judge)
{
    TmGraphUpdate *update = filter->update;
    const TmRecord *record = tm_record(update, vertex);
    if (record->kept_stars == 1)
        summon_if_swapped(filter, moved, record->kept_xor);
    if (record->kept_stars != 0 || record->stars <= 1)
        return;
    if (record->remover == judge)
        summon_if_swapped(filter, moved, vertex);
    TmEdges edges = tm_neighborhood(update, vertex);
    TM_FOR_EACH (edge, edges)
        if (tm_record(update, edge->vertex)->remover == judge)
            summon_if_swapped(filter, moved, edge->vertex);
}

/* Its own trial moves only among those before the same judge, which changes no adopter. */
static void reschedule_removed(Filter *filter, int32_t center)
{
    TmGraphUpdate *update = filter->update;
    TmDegrees own = tm_degrees(update, center);
    int32_t judge = tm_record(update, center)->remover;
    TmEdges satellites = tm_neighborhood(update, center);
    summon_rivals(filter, center, own, judge);
    TM_FOR_EACH (satellite, satellites)
        summon_rivals(filter, satellite->vertex, own, judge);
}

static void reschedule(Filter *filter, int32_t center)
{
    tm_note(filter->update, &filter->waiting, center);
    if (tm_is_kept(tm_record(filter->update, center)))
        reschedule_judge(filter, center);
    else
        reschedule_removed(filter, center);
}

static void take_in_changes(Filter *filter)
{
    TmGraphUpdate *update = filter->update;
    TM_FOR_EACH (vertex, update->unsettled) {
        recount_stars(filter, *vertex);
        tm_pause(update);
    }
    TM_FOR_EACH (vertex, update->elected) {
        const TmRecord *record = tm_record(update, *vertex);
        if (record->is_center != (record->voters > 0))
            set_fate(filter, *vertex, !record->is_center, TM_NO_VERTEX);
        tm_pause(update);
    }
    TM_FOR_EACH (vertex, update->reshaped) {
        const TmRecord *record = tm_record(update, *vertex);
        if (record->is_center && (record->stars > 1 || !tm_is_kept(record)))
            reschedule(filter, *vertex);
        if (record->is_ended)
            tm_note(update, &filter->exposed, *vertex);
        tm_pause(update);
    }
}

/* Any order would end at the solution. That of the turns needs the fewest rounds. */
static void hold_round(Filter *filter)
{
    TmGraphUpdate *update = filter->update;
    TmNumberSet centers = filter->waiting;
    uint64_t *keys;
    filter->waiting = (TmNumberSet){0};
    tm_need(update, TM_NEW(update->scope, keys, centers.count));
    for (size_t i = 0; i < centers.count; i++) {
        keys[i] = (uint64_t)~tm_record(update, centers.items[i])->rank.degree << 32 |
                  (uint32_t)centers.items[i];
        tm_pause(update);
    }
    tm_need(update, tm_sort(update->scope, keys, NULL, centers.count));
    for (size_t i = 0; i < centers.count; i++) {
        try_center(filter, (int32_t)keys[i]);
        tm_pause(update);
    }
    tm_free(keys);
    tm_number_set_free(&centers);
}

static void settle_adopter(TmGraphUpdate *update, int32_t vertex)
{
    const TmRecord *record = tm_record(update, vertex);
    int32_t adopter = record->kept_stars == 0 && !record->is_ended
                          ? last_removal(update, vertex, TM_NO_VERTEX).judge
                          : TM_NO_VERTEX;
    if (adopter == record->adopter)
        return;
    if (record->adopter != TM_NO_VERTEX)
        tm_note(update, &update->stars, record->adopter);
    if (adopter != TM_NO_VERTEX) {
        tm_note(update, &update->stars, adopter);
        TM_PUSH(update, update->adopted, (TmLink){adopter, {vertex}});
    }
    tm_edit(update, vertex)->adopter = adopter;
}

void tm_update_filter(TmGraphUpdate *update)
{
    Filter filter = {update};
    tm_load_hubs(update, &filter.hubs);
    take_in_changes(&filter);
    for (int32_t round = 0; filter.waiting.count > 0; round++) {
        if (round == TM_MAX_ROUNDS)
            tm_refuse_vertex(update, filter.waiting.items[0], "disagrees with its centers");
        hold_round(&filter);
    }
    TM_FOR_EACH (vertex, filter.exposed) {
        settle_adopter(update, *vertex);
        tm_pause(update);
    }
    tm_number_set_free(&filter.exposed);
    tm_update_hubs(update, &filter.hubs);
}
