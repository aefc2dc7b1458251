/*
 * A head's parent depends on its delegates' ties, on the heads that those lead to, and on the ranks
 * of these. Its root depends on its parent's. Roots are looked at again when that has changed,
 * until none has. A parent outranks its child, so that ends.
 */
#include "core/graph/stories.h"

#include "core/base/sort.h"
#include "core/graph/update/stages.h"
#include "core/graph/vertices.h"

typedef struct Gathering {
    TmGraphUpdate *update;
    TmGraphView view;
    TmNumberSet summoned; /* heads whose parent may be another */
    TmNumberSet pleaders; /* who summoned them, which matters only if they are delegates */
    TmNumberSet waiting;  /* heads whose root may be, for the next round */
    TmNumberSet touched;  /* vertices whose story may be another */
    TmNumberSet rerooted;
    TM_LIST(bool) were_roots; /* of those */
} Gathering;

static const TmRecord *record_of(void *update, int32_t vertex)
{
    const TmRecord *record = tm_record(update, vertex);
    if (record->vote == TM_NO_VERTEX && !record->is_ended)
        tm_refuse_vertex(update, vertex, "has no record");
    return record;
}

static TmEdges edges_of(void *update, int32_t vertex)
{
    return tm_edges(update, vertex);
}

static bool precedes(void *update, int32_t a, int32_t b)
{
    return tm_precedes(update, a, b);
}

static void summon_head_of(Gathering *gathering, int32_t vertex)
{
    int32_t head = tm_record(gathering->update, vertex)->head;
    if (head == TM_NO_VERTEX)
        return;
    tm_note(gathering->update, &gathering->summoned, head);
    tm_note(gathering->update, &gathering->pleaders, vertex);
}

/* For a vertex that may no longer be a delegate. Its head always is one. */
static void summon_head_itself(Gathering *gathering, int32_t vertex)
{
    int32_t head = tm_record(gathering->update, vertex)->head;
    if (head != TM_NO_VERTEX)
        summon_head_of(gathering, head);
}

static void summon_those_tied_to(Gathering *gathering, int32_t vertex)
{
    TmEdges edges = tm_neighborhood(gathering->update, vertex);
    TM_FOR_EACH (edge, edges)
        if (edge->similarity >= tm_record(gathering->update, edge->vertex)->tie_floor)
            summon_head_of(gathering, edge->vertex);
    tm_pause(gathering->update);
}

static TmNumbers vertices_of_head(TmGraphUpdate *update, int32_t head)
{
    TmNumbers members = {0};
    TmEdges edges = tm_neighborhood(update, head);
    TM_PUSH(update, members, head);
    TM_FOR_EACH (edge, edges)
        if (tm_record(update, edge->vertex)->head == head)
            TM_PUSH(update, members, edge->vertex);
    return members;
}

/* Its vertices have its new root too, and its children are among the heads tied to them. */
static void announce_new_root(Gathering *gathering, int32_t head)
{
    TmGraphUpdate *update = gathering->update;
    TmNumbers members = vertices_of_head(update, head);
    TM_FOR_EACH (member, members) {
        tm_note(update, &gathering->touched, *member);
        TmEdges edges = tm_neighborhood(update, *member);
        TM_FOR_EACH (edge, edges) {
            const TmRecord *other = tm_record(update, edge->vertex);
            if (edge->similarity >= other->tie_floor && other->head != TM_NO_VERTEX &&
                tm_record(update, other->head)->parent == head)
                tm_note(update, &gathering->waiting, other->head);
        }
        tm_pause(update);
    }
    tm_free(members.items);
}

static void set_root(Gathering *gathering, int32_t vertex, int32_t root)
{
    TmGraphUpdate *update = gathering->update;
    TmRecord *record = tm_edit(update, vertex);
    if (!tm_has_number(&gathering->rerooted, vertex))
        TM_PUSH(update, gathering->were_roots, record->root == vertex);
    tm_note(update, &gathering->rerooted, vertex);
    record->root = root;
}

static void find_head_again(Gathering *gathering, int32_t vertex, TmNumberSet *moved)
{
    TmGraphUpdate *update = gathering->update;
    const TmRecord *record = tm_record(update, vertex);
    int32_t head = record->is_ended ? TM_NO_VERTEX : tm_find_head(&gathering->view, vertex);
    if (head != record->head) {
        summon_head_itself(gathering, vertex);
        if (head == vertex || record->head == vertex)
            set_root(gathering, vertex, head == vertex ? vertex : TM_NO_VERTEX);
        TmRecord *edited = tm_edit(update, vertex);
        edited->head = head;
        edited->parent = TM_NO_VERTEX;
        tm_note(update, moved, vertex);
        tm_note(update, &gathering->touched, vertex);
    }
    tm_pause(update);
}

static void note_star(TmGraphUpdate *update, TmNumberSet *vertices, int32_t center)
{
    TmEdges edges = tm_edges(update, center);
    tm_note(update, vertices, center);
    TM_FOR_EACH (edge, edges)
        tm_note(update, vertices, edge->vertex);
    tm_pause(update);
}

/* Only between two centers can a key decide. */
static void note_contested(TmGraphUpdate *update, TmNumberSet *vertices, int32_t center)
{
    TmEdges edges = tm_neighborhood(update, center);
    TM_FOR_EACH (edge, edges)
        if (tm_record(update, edge->vertex)->kept_stars > 1)
            tm_note(update, vertices, edge->vertex);
    tm_pause(update);
}

/* A center still has the id of its cluster, if it had one before the update. */
static void find_heads(Gathering *gathering)
{
    TmGraphUpdate *update = gathering->update;
    TmNumberSet unsure = {0}, moved = {0};
    TM_FOR_EACH (vertex, update->unsettled)
        tm_note(update, &unsure, *vertex);
    TM_FOR_EACH (center, update->stars) {
        const TmRecord *record = tm_record(update, *center);
        if (tm_is_kept(record) != (record->cluster_id != TM_NO_CLUSTER))
            note_star(update, &unsure, *center);
    }
    TM_FOR_EACH (change, update->changes) {
        tm_note(update, &gathering->touched, change->vertex);
        if (change->kind != TM_REFILLED_VERTEX)
            tm_note(update, &unsure, change->vertex);
        if (change->kind == TM_REKEYED_VERTEX) {
            note_contested(update, &unsure, change->vertex);
            summon_head_itself(gathering, change->vertex);
            tm_note(update, &moved, change->vertex);
        }
    }
    tm_need(update, tm_sort_number_set(update->scope, &unsure));
    TM_FOR_EACH (vertex, unsure)
        find_head_again(gathering, *vertex, &moved);
    TM_FOR_EACH (vertex, update->retied) {
        tm_edit(update, *vertex)->tie_floor = tm_tie_floor(tm_edges(update, *vertex));
        summon_head_of(gathering, *vertex);
        tm_pause(update);
    }
    TM_FOR_EACH (vertex, moved) {
        summon_head_of(gathering, *vertex);
        summon_those_tied_to(gathering, *vertex);
    }
    tm_number_set_free(&unsure);
    tm_number_set_free(&moved);
}

static void announce_new_rank(Gathering *gathering, int32_t vertex)
{
    if (tm_record(gathering->update, vertex)->head != vertex)
        return;
    summon_head_of(gathering, vertex);
    TmNumbers members = vertices_of_head(gathering->update, vertex);
    TM_FOR_EACH (member, members)
        if (*member == vertex || tm_record(gathering->update, *member)->rank.degree > 1)
            summon_those_tied_to(gathering, *member);
    tm_free(members.items);
}

static void find_new_ranks(Gathering *gathering)
{
    TmGraphUpdate *update = gathering->update;
    TM_FOR_EACH (vertex, update->reshaped) {
        TmDegrees degrees = tm_degrees(update, *vertex);
        if (tm_head_level(degrees.low) != tm_head_level(degrees.high))
            announce_new_rank(gathering, *vertex);
    }
    TM_FOR_EACH (change, update->changes)
        if (change->kind == TM_REKEYED_VERTEX)
            announce_new_rank(gathering, change->vertex);
}

static bool has_pleader(const Gathering *gathering, const TmDelegates *delegates)
{
    for (size_t i = 0; i < delegates->count; i++)
        if (tm_has_number(&gathering->pleaders, delegates->items[i]))
            return true;
    return false;
}

/* By rising vertex, since those that are stored together have most of their neighbors in common. */
static void find_parents(Gathering *gathering)
{
    TmGraphUpdate *update = gathering->update;
    tm_need(update, tm_sort_number_set(update->scope, &gathering->summoned));
    TM_FOR_EACH (head, gathering->summoned) {
        tm_pause(update);
        if (tm_record(update, *head)->head != *head)
            continue;
        TmDelegates delegates;
        tm_find_delegates(&gathering->view, *head, &delegates);
        if (!has_pleader(gathering, &delegates))
            continue;
        int32_t parent = tm_find_parent(&gathering->view, &delegates);
        if (parent == tm_record(update, *head)->parent)
            continue;
        tm_edit(update, *head)->parent = parent;
        tm_note(update, &gathering->waiting, *head);
    }
    tm_number_set_free(&gathering->summoned);
    tm_number_set_free(&gathering->pleaders);
}

static int32_t root_of_head(TmGraphUpdate *update, int32_t head)
{
    int32_t root = head != TM_NO_VERTEX ? tm_record(update, head)->root : TM_NO_VERTEX;
    if (root == TM_NO_VERTEX)
        tm_refuse_vertex(update, head, "heads no story");
    return root;
}

static void find_root_again(Gathering *gathering, int32_t head)
{
    TmGraphUpdate *update = gathering->update;
    const TmGraphStore *store = &update->store;
    int32_t parent = tm_record(update, head)->parent;
    int32_t root = parent != TM_NO_VERTEX ? root_of_head(update, parent) : head;
    /* Rows never change, so it is still close enough to a root that it has. */
    if (root != head && root != tm_record(update, head)->root) {
        TmSimilarity similarity;
        tm_need(update, tm_similarity_of_rows(update->scope, store->row(store->owner, head),
                                              store->row(store->owner, root), &similarity));
        if (similarity < tm_least_similarity_to_root(update->options.threshold))
            root = head;
    }
    if (root == tm_record(update, head)->root)
        return;
    set_root(gathering, head, root);
    announce_new_root(gathering, head);
}

/* By rank, or nearly, so that few heads take a root that they then give up. */
static void hold_round(Gathering *gathering)
{
    TmGraphUpdate *update = gathering->update;
    TmNumberSet heads = gathering->waiting;
    uint64_t *keys;
    gathering->waiting = (TmNumberSet){0};
    tm_need(update, TM_NEW(update->scope, keys, heads.count));
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < heads.count; i++) {
            const TmRecord *record = tm_record(update, heads.items[i]);
            keys[i] = pass == 0 ? record->key_prefix
                                : (uint64_t)(32 - tm_head_level(record->rank.degree));
            tm_pause(update);
        }
        tm_need(update, tm_sort(update->scope, keys, heads.items, heads.count));
    }
    TM_FOR_EACH (head, heads) {
        if (tm_record(update, *head)->head == *head)
            find_root_again(gathering, *head);
        tm_pause(update);
    }
    tm_free(keys);
    tm_number_set_free(&heads);
}

static void report(Gathering *gathering, TmStoryChanges *changes)
{
    TmGraphUpdate *update = gathering->update;
    for (size_t i = 0; i < gathering->rerooted.count; i++) {
        int32_t vertex = gathering->rerooted.items[i];
        bool is_root = tm_record(update, vertex)->root == vertex;
        if (is_root != gathering->were_roots.items[i])
            TM_PUSH(update, *(is_root ? &changes->new_roots : &changes->ended_roots), vertex);
    }
    tm_sort_by_key(update, changes->new_roots.items, changes->new_roots.count);
    tm_need(update, tm_sort_number_set(update->scope, &gathering->touched));
    TM_FOR_EACH (vertex, gathering->touched) {
        const TmRecord *record = tm_record(update, *vertex);
        int32_t root = record->is_ended ? TM_NO_VERTEX : root_of_head(update, record->head);
        TM_PUSH(update, changes->places, (TmStoryPlace){*vertex, root});
        tm_pause(update);
    }
}

void tm_update_stories(TmGraphUpdate *update, TmStoryChanges *changes)
{
    Gathering gathering = {update, {update, record_of, edges_of, precedes}};
    find_heads(&gathering);
    find_new_ranks(&gathering);
    find_parents(&gathering);
    for (int32_t round = 0; gathering.waiting.count > 0; round++) {
        if (round == TM_MAX_ROUNDS)
            tm_refuse_vertex(update, gathering.waiting.items[0], "is its own ancestor");
        hold_round(&gathering);
    }
    report(&gathering, changes);
    tm_number_set_free(&gathering.touched);
}
