/*
 * 1. Count the documents that have each top term, its negation, and each phrase of two top terms.
 * 2. Say a term with its negation, or else with its number or in a phrase, where at least half of
 *    the documents that have it have that. A phrase must pass this test for both of its words.
 * 3. Take parts one by one, by their rank and the documents that they add to those covered.
 */
#include "core/model/label_parts.h"

#include "core/base/search.h"

#define SHORTEST_ROOT 4
#define SHORTEST_INFLECTED_ROOT 5
#define LONGEST_ENDING 3
/* What a document counts for that an earlier part covers already. */
#define COVERED_WORTH 0.25
#define COMMON_WORDING 0.25
#define MEMBERS_PER_STOP_CHECK 1024

/* A top term. The others are named by their places in the ranking. */
typedef struct Candidate {
    TmLabelPart part;
    int32_t term_place; /* of the part's term */
    int32_t partner;    /* the other word of its phrase, or else itself */
    bool is_said;
    int64_t with_term; /* documents */
    int64_t negated;
    int32_t negated_as[TM_MAX_WORDINGS];
    int32_t followed_by[TM_TOP_TERMS];
} Candidate;

typedef struct Choice {
    TmScope *scope;
    const TmVocabulary *vocabulary;
    const TmRanking *ranking;
    const TmLabelMember *members;
    const TmTopTerms *held;
    size_t member_count;
    int32_t count;
    Candidate candidates[TM_TOP_TERMS];
    /* Documents by the set of parts that they have, a bit for each candidate. */
    int32_t documents[1 << TM_TOP_TERMS];
    uint16_t sets[1 << TM_TOP_TERMS]; /* those that occur */
    int32_t set_count;
} Choice;

static bool has_term(TmRow row, int32_t term)
{
    return tm_find_sorted(row.indices, row.length, term) >= 0;
}

TmTopTerms tm_top_terms_in(const TmRanking *ranking, TmRow row)
{
    TmTopTerms held = 0;
    for (int32_t place = 0; place < TM_MIN(ranking->count, TM_TOP_TERMS); place++)
        held |= (TmTopTerms)(has_term(row, ranking->terms[place]) << place);
    return held;
}

static int32_t documents_with(const Choice *choice, size_t member, const Candidate *candidate)
{
    if (candidate->part.mark != TM_NO_MARK)
        return tm_documents_with_mark(choice->members[member].marks, candidate->part.mark);
    return (choice->held[member] >> candidate->term_place & 1) * choice->members[member].documents;
}

bool tm_has_label_part(const TmLabelParts *parts, TmRow row, TmMarks marks)
{
    for (const TmLabelPart *part = parts->items; part < parts->items + parts->count; part++)
        if (part->mark != TM_NO_MARK ? tm_documents_with_mark(marks, part->mark) > 0
                                     : has_term(row, part->term))
            return true;
    return false;
}

static int32_t place_of(const Choice *choice, int32_t term)
{
    for (int32_t place = 0; place < choice->count; place++)
        if (choice->ranking->terms[place] == term)
            return place;
    return -1;
}

static void count_marks(Choice *choice, TmMarks marks)
{
    const TmPhrases *phrases = &choice->vocabulary->phrases;
    for (int32_t i = 0; i < marks.count && marks.marks[i] < tm_phrase_count(phrases); i++) {
        int32_t mark = marks.marks[i], documents = marks.documents != NULL ? marks.documents[i] : 1;
        if (mark < 0) {
            int32_t place = place_of(choice, tm_negation_mark(mark));
            if (place >= 0)
                choice->candidates[place].negated += documents;
            continue;
        }
        TmTermPair pair = tm_phrase_terms(phrases, mark);
        int32_t second = place_of(choice, pair.second);
        int32_t first = second >= 0 ? place_of(choice, pair.first) : -1;
        if (first >= 0)
            choice->candidates[first].followed_by[second] += documents;
        else if (second >= 0 && pair.first < 0 && pair.first > TM_NEGATION - TM_MAX_WORDINGS)
            choice->candidates[second].negated_as[TM_NEGATION - pair.first] += documents;
    }
}

static TmStatus count_uses(Choice *choice)
{
    for (size_t i = 0; i < choice->member_count; i++) {
        const TmLabelMember *member = &choice->members[i];
        if (i % MEMBERS_PER_STOP_CHECK == 0)
            TM_TRY(tm_check_stop(choice->scope));
        for (int32_t place = 0; place < choice->count; place++)
            choice->candidates[place].with_term +=
                documents_with(choice, i, &choice->candidates[place]);
        count_marks(choice, member->marks);
    }
    return TM_OK;
}

static bool is_usual(int64_t documents, const Candidate *word)
{
    return documents > 0 && 2 * documents >= word->with_term;
}

static bool is_negated(const Choice *choice, const Candidate *word)
{
    TmTermPair plainest = {TM_NEGATION, TM_NEGATION};
    return is_usual(word->negated, word) &&
           tm_phrases_find(&choice->vocabulary->phrases, plainest) >= 0;
}

/* In the commonest words of the group's own documents, unless those are rare among them too. */
static void word_negation(const Choice *choice, Candidate *word)
{
    int32_t best = 0;
    for (int32_t i = 1; i < TM_MAX_WORDINGS; i++)
        best = word->negated_as[i] > word->negated_as[best] ? i : best;
    TmTermPair pair = {TM_NEGATION - best, word->part.term};
    bool is_common = word->negated_as[best] >= COMMON_WORDING * (double)word->negated;
    word->part.mark = tm_negation_mark(word->part.term);
    word->part.wording = is_common ? tm_phrases_find(&choice->vocabulary->phrases, pair) : -1;
}

/* "error 404" stands in for "error" where it is usual, and is otherwise left unsaid beside it. */
static void merge_compounds(Choice *choice)
{
    for (int32_t place = 0; place < choice->count; place++) {
        Candidate *compound = &choice->candidates[place];
        int32_t base = place_of(
            choice, tm_base_of_term(&choice->vocabulary->terms, choice->ranking->terms[place]));
        if (base < 0)
            continue;
        Candidate *word = &choice->candidates[base];
        compound->is_said = true;
        if (is_usual(compound->with_term, word) && !is_negated(choice, word) &&
            word->part.term == choice->ranking->terms[base]) {
            word->part = (TmLabelPart){compound->part.term, TM_NO_MARK};
            word->term_place = compound->term_place;
            word->partner = base;
        }
    }
}

static void choose_wording(Choice *choice, int32_t place)
{
    Candidate *word = &choice->candidates[place];
    if (is_negated(choice, word)) {
        word_negation(choice, word);
        return;
    }
    int64_t most = 0;
    for (int32_t i = 0; i < choice->count; i++) {
        const Candidate *other = &choice->candidates[i];
        bool leads = word->followed_by[i] >= other->followed_by[place];
        int64_t documents = leads ? word->followed_by[i] : other->followed_by[place];
        if (documents <= most || !is_usual(documents, word) || !is_usual(documents, other) ||
            is_negated(choice, other))
            continue;
        most = documents;
        word->partner = i;
        word->part.mark = tm_phrases_find(&choice->vocabulary->phrases,
                                          leads ? (TmTermPair){word->part.term, other->part.term}
                                                : (TmTermPair){other->part.term, word->part.term});
    }
}

/* A vertex's documents are taken as all having a phrase, or none. */
static TmStatus count_sets(Choice *choice)
{
    uint64_t is_listed[(1 << TM_TOP_TERMS) / 64] = {0};
    for (size_t i = 0; i < choice->member_count; i++) {
        const TmLabelMember *member = &choice->members[i];
        if (i % MEMBERS_PER_STOP_CHECK == 0)
            TM_TRY(tm_check_stop(choice->scope));
        unsigned set = 0;
        for (int32_t place = 0; place < choice->count; place++) {
            int64_t documents = documents_with(choice, i, &choice->candidates[place]);
            set |= (unsigned)(2 * documents >= member->documents) << place;
        }
        if ((is_listed[set / 64] >> set % 64 & 1) == 0) {
            is_listed[set / 64] |= UINT64_C(1) << set % 64;
            choice->sets[choice->set_count++] = (uint16_t)set;
            choice->documents[set] = 0;
        }
        choice->documents[set] += member->documents;
    }
    return TM_OK;
}

static size_t characters_in(const TmVocabulary *vocabulary, const char *bytes, size_t length)
{
    size_t count = 0;
    for (size_t i = 0; i < length; i++)
        count += !vocabulary->is_utf8 || (bytes[i] & 0xC0) != 0x80;
    return count;
}

/* As "israel" and "israeli", which a stemmer keeps apart and a label needs only once. */
static bool share_a_root(const TmVocabulary *vocabulary, TmString a, TmString b)
{
    size_t shorter = TM_MIN(a.length, b.length), common = 0;
    while (common < shorter && a.bytes[common] == b.bytes[common])
        common++;
    if (common == shorter)
        return characters_in(vocabulary, a.bytes, common) >= SHORTEST_ROOT;
    while (common > 0 && characters_in(vocabulary, a.bytes + common, 1) == 0)
        common--;
    return characters_in(vocabulary, a.bytes, common) >= SHORTEST_INFLECTED_ROOT &&
           characters_in(vocabulary, a.bytes + common, a.length - common) <= LONGEST_ENDING &&
           characters_in(vocabulary, b.bytes + common, b.length - common) <= LONGEST_ENDING;
}

static void mark_said(Choice *choice, int32_t place)
{
    const TmVocabulary *vocabulary = choice->vocabulary;
    TmString spelling = tm_term_spelling(vocabulary, choice->ranking->terms[place]);
    choice->candidates[place].is_said = true;
    for (Candidate *other = choice->candidates; other < choice->candidates + choice->count; other++)
        other->is_said |=
            share_a_root(vocabulary, spelling, tm_term_spelling(vocabulary, other->part.term));
}

/* -1 if all have been said, or no document has the others. */
static int32_t best_candidate(const Choice *choice, unsigned taken)
{
    int32_t best = -1;
    double most = 0;
    for (int32_t place = 0; place < choice->count; place++) {
        const Candidate *candidate = &choice->candidates[place];
        if (candidate->is_said)
            continue;
        double worth = 0;
        for (int32_t i = 0; i < choice->set_count; i++) {
            unsigned set = choice->sets[i];
            if ((set >> place & 1) != 0)
                worth += choice->documents[set] * ((set & taken) != 0 ? COVERED_WORTH : 1);
        }
        double merit = worth * choice->ranking->scores[place];
        if (merit > most) {
            best = place;
            most = merit;
        }
    }
    return best;
}

TmStatus tm_choose_label_parts(TmScope *scope, const TmVocabulary *vocabulary,
                               const TmRanking *ranking, const TmLabelMember *members,
                               const TmTopTerms *held, size_t count, int32_t wanted,
                               TmLabelParts *parts)
{
    /* Field by field, since zeroing its tables would take longer than labelling a small cluster. */
    Choice choice;
    choice.scope = scope;
    choice.vocabulary = vocabulary;
    choice.ranking = ranking;
    choice.members = members;
    choice.held = held;
    choice.member_count = count;
    choice.count = TM_MIN(ranking->count, TM_TOP_TERMS);
    choice.set_count = 0;
    for (int32_t place = 0; place < choice.count; place++)
        choice.candidates[place] = (Candidate){{ranking->terms[place], TM_NO_MARK}, place, place};
    TM_TRY(count_uses(&choice));
    for (int32_t place = 0; place < choice.count; place++)
        choose_wording(&choice, place);
    merge_compounds(&choice);
    TM_TRY(count_sets(&choice));

    unsigned taken = 0;
    for (parts->count = 0; parts->count < wanted; parts->count++) {
        int32_t best = best_candidate(&choice, taken);
        if (best < 0)
            break;
        parts->items[parts->count] = choice.candidates[best].part;
        /* A word whose partner is in the label already stands alone. */
        if (choice.candidates[choice.candidates[best].partner].is_said)
            parts->items[parts->count].mark = TM_NO_MARK;
        taken |= 1U << best;
        mark_said(&choice, best);
        mark_said(&choice, choice.candidates[best].partner);
    }
    /* Those whose top terms are all on other documents still need a name. */
    if (parts->count == 0 && choice.count > 0)
        parts->items[parts->count++] = choice.candidates[0].part;
    return TM_OK;
}
