#include "core/model/labels.h"

#include <stdio.h>
#include <string.h>

#define LABEL_PARTS 3
#define SEPARATOR ", "
#define CLUSTERS_PER_TASK 128
#define MEMBERS_PER_TASK 4096

typedef struct Label {
    TmScope *scope;
    TM_LIST(char) text;
} Label;

static TmStatus append(Label *label, TmString text)
{
    TM_TRY(TM_RESERVE(label->scope, label->text, label->text.count + text.length + 1));
    memcpy(label->text.items + label->text.count, text.bytes, text.length);
    label->text.count += text.length;
    return TM_OK;
}

static TmStatus separate(Label *label)
{
    return append(label, (TmString){SEPARATOR, label->text.count > 0 ? strlen(SEPARATOR) : 0});
}

static TmString label_text(const Label *label)
{
    return (TmString){label->text.items, label->text.count};
}

static TmStatus say(const TmVocabulary *vocabulary, TmLabelPart part, Label *label)
{
    const TmPhrases *phrases = &vocabulary->phrases;
    int32_t phrase = part.mark < 0 ? part.wording : part.mark;
    if (phrase >= 0 && phrase != TM_NO_MARK)
        return append(label, tm_phrase_spelling(phrases, phrase));
    if (phrase < 0) {
        int32_t plainest = tm_phrases_find(phrases, (TmTermPair){TM_NEGATION, TM_NEGATION});
        TM_TRY(append(label, tm_phrase_spelling(phrases, plainest)));
        TM_TRY(append(label, (TmString){" ", 1}));
    }
    return append(label, tm_term_spelling(vocabulary, part.term));
}

static TmStatus compose(const TmVocabulary *vocabulary, const TmLabelParts *parts, Label *label)
{
    label->text.count = 0;
    for (int32_t i = 0; i < parts->count; i++) {
        TM_TRY(separate(label));
        TM_TRY(say(vocabulary, parts->items[i], label));
    }
    return TM_OK;
}

typedef struct Labeler {
    TmScope *scope;
    const TmVocabulary *vocabulary;
    const TmRanking *rankings;
    TmLabelParts *parts;
    const TmLabelGroups *groups;
    int32_t wanted_parts;
    TmTopTerms *held; /* by member, from the first group's */
} Labeler;

static int64_t member_count(const TmLabelGroups *groups)
{
    return groups->starts[groups->count] - groups->starts[0];
}

static TmStatus find_top_terms(void *work, int64_t first, int64_t end)
{
    const Labeler *labeler = work;
    const int64_t *starts = labeler->groups->starts;
    for (int64_t i = first, group = 0; i < end; i++) {
        while (starts[group + 1] <= starts[0] + i)
            group++;
        labeler->held[i] =
            tm_top_terms_in(&labeler->rankings[group], labeler->groups->members[starts[0] + i].row);
    }
    return TM_OK;
}

static TmStatus choose_parts(void *work, int64_t first, int64_t end)
{
    const Labeler *labeler = work;
    const int64_t *starts = labeler->groups->starts;
    for (int64_t i = first; i < end; i++)
        TM_TRY(tm_choose_label_parts(
            labeler->scope, labeler->vocabulary, &labeler->rankings[i],
            labeler->groups->members + starts[i], labeler->held + (starts[i] - starts[0]),
            (size_t)(starts[i + 1] - starts[i]), labeler->wanted_parts, &labeler->parts[i]));
    return TM_OK;
}

TmStatus tm_cluster_names_init(TmScope *scope, TmClusterNames *names)
{
    TM_TRY(tm_string_list_init(scope, &names->labels));
    return tm_string_list_init(scope, &names->top_terms);
}

TmStatus tm_copy_cluster_name(const TmClusterNames *from, int32_t place, TmClusterNames *to)
{
    TM_TRY(tm_string_list_append(&to->labels, tm_string_at(&from->labels.strings, place)));
    return tm_string_list_append(&to->top_terms, tm_string_at(&from->top_terms.strings, place));
}

static TmStatus list_top_terms(const TmVocabulary *vocabulary, const TmRanking *ranking,
                               Label *lines)
{
    lines->text.count = 0;
    for (int32_t i = 0; i < ranking->count; i++) {
        TM_TRY(append(lines, (TmString){"\n", i > 0}));
        TM_TRY(append(lines, tm_term_spelling(vocabulary, ranking->terms[i])));
    }
    return TM_OK;
}

typedef struct Naming {
    TmScope *scope;
    const TmVocabulary *vocabulary;
    const TmLabelGroups *clusters;
    TmClusterNames *names; /* by task */
} Naming;

/* All steps for a few clusters at a time, whose rows and spellings are then still in the cache. */
static TmStatus name_some(void *work, int64_t first, int64_t end)
{
    const Naming *naming = work;
    TM_SCRATCH(scratch, naming->scope);
    TmLabelGroups some = {(int32_t)(end - first), naming->clusters->starts + first,
                          naming->clusters->members};
    TmRanking rankings[CLUSTERS_PER_TASK];
    TmLabelParts parts[CLUSTERS_PER_TASK];
    TM_TRY(tm_rank_cluster_terms(scratch, naming->vocabulary, &some, rankings));
    Labeler labeler = {scratch, naming->vocabulary, rankings, parts, &some, LABEL_PARTS};
    TM_TRY(TM_NEW(scratch, labeler.held, member_count(&some)));
    TM_TRY(find_top_terms(&labeler, 0, member_count(&some)));
    TM_TRY(choose_parts(&labeler, 0, some.count));
    TmClusterNames names;
    Label label = {.scope = scratch};
    TM_TRY(tm_cluster_names_init(naming->scope, &names));
    for (int32_t i = 0; i < some.count; i++) {
        TM_TRY(compose(naming->vocabulary, &parts[i], &label));
        TM_TRY(tm_string_list_append(&names.labels, label_text(&label)));
        TM_TRY(list_top_terms(naming->vocabulary, &rankings[i], &label));
        TM_TRY(tm_string_list_append(&names.top_terms, label_text(&label)));
    }
    naming->names[first / CLUSTERS_PER_TASK] = names;
    return TM_OK;
}

TmStatus tm_name_clusters(const TmVocabulary *vocabulary, const TmLabelGroups *clusters,
                          TmClusterNames *names)
{
    TM_SCRATCH(scratch, names->labels.scope);
    Naming naming = {scratch, vocabulary, clusters};
    int32_t tasks = clusters->count / CLUSTERS_PER_TASK + 1;
    TM_TRY(TM_NEW(scratch, naming.names, tasks));
    TM_TRY(
        tm_run_in_ranges(scratch, tasks, clusters->count, CLUSTERS_PER_TASK, name_some, &naming));
    for (int32_t i = 0; i < clusters->count; i++)
        TM_TRY(tm_copy_cluster_name(&naming.names[i / CLUSTERS_PER_TASK], i % CLUSTERS_PER_TASK,
                                    names));
    return TM_OK;
}

TmStatus tm_label_groups(const TmVocabulary *vocabulary, const TmRanking *rankings,
                         const TmLabelGroups *groups, TmLabelParts *parts, TmStringSet *labels)
{
    TM_SCRATCH(scratch, labels->list.scope);
    Label label = {.scope = scratch};
    Labeler labeler = {scratch, vocabulary, rankings, parts, groups, TM_TOP_TERMS};
    int64_t members = member_count(groups);
    TM_TRY(TM_NEW(scratch, labeler.held, members));
    /* By members and not by groups, since one topic may have most documents. */
    TM_TRY(tm_run_in_ranges(scratch, members / MEMBERS_PER_TASK, members, MEMBERS_PER_TASK,
                            find_top_terms, &labeler));
    TM_TRY(tm_run_in_ranges(scratch, groups->count, groups->count, 1, choose_parts, &labeler));
    for (int32_t group = 0; group < groups->count; group++) {
        int32_t available = parts[group].count, number;
        parts[group].count = TM_MIN(available, LABEL_PARTS);
        TM_TRY(compose(vocabulary, &parts[group], &label));
        while (tm_string_set_find(labels, label_text(&label)) >= 0 &&
               parts[group].count < available) {
            parts[group].count++;
            TM_TRY(compose(vocabulary, &parts[group], &label));
        }
        if (tm_string_set_find(labels, label_text(&label)) >= 0) {
            char ordinal[16];
            int length = snprintf(ordinal, sizeof ordinal, "#%d", group + 1);
            TM_TRY(separate(&label));
            TM_TRY(append(&label, (TmString){ordinal, (size_t)length}));
        }
        TM_TRY(tm_string_set_add(labels, label_text(&label), &number));
    }
    return TM_OK;
}

static bool find_part(const TmVocabulary *vocabulary, const TmRanking *ranking, TmString text,
                      TmLabelPart *part)
{
    const TmPhrases *phrases = &vocabulary->phrases;
    for (int32_t i = 0; i < ranking->count; i++) {
        *part = (TmLabelPart){ranking->terms[i], TM_NO_MARK};
        if (tm_string_compare(tm_term_spelling(vocabulary, part->term), text) == 0)
            return true;
        for (int32_t j = 0; j < ranking->count; j++) {
            part->mark = tm_phrases_find(phrases, (TmTermPair){part->term, ranking->terms[j]});
            if (part->mark >= 0 &&
                tm_string_compare(tm_phrase_spelling(phrases, part->mark), text) == 0)
                return true;
        }
    }
    return false;
}

void tm_parse_label(const TmVocabulary *vocabulary, const TmRanking *ranking, TmString label,
                    TmLabelParts *parts)
{
    size_t gap = strlen(SEPARATOR);
    parts->count = 0;
    for (size_t start = 0, end = 0; start < label.length && parts->count < TM_TOP_TERMS;
         start = end += gap) {
        while (end < label.length &&
               (label.length - end < gap || memcmp(label.bytes + end, SEPARATOR, gap) != 0))
            end++;
        parts->count += find_part(vocabulary, ranking, (TmString){label.bytes + start, end - start},
                                  &parts->items[parts->count]);
    }
}
