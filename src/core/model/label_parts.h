/* Choosing the words and phrases that are true of a group of documents, and cover most of them. */
#ifndef TM_MODEL_LABEL_PARTS_H
#define TM_MODEL_LABEL_PARTS_H

#include "core/model/ranking.h"

#define TM_NO_MARK INT32_MAX

typedef struct TmLabelPart {
    int32_t term;
    int32_t mark; /* of the phrase that the term is said in, or TM_NO_MARK */
    int32_t
        wording; /* of a negation: a phrase's number, or -1 for the plainest word and the term */
} TmLabelPart;

typedef struct TmLabelParts {
    int32_t count;
    TmLabelPart items[TM_TOP_TERMS];
} TmLabelParts;

/* A bit for each of a ranking's first TM_TOP_TERMS terms. */
typedef uint16_t TmTopTerms;

TmTopTerms tm_top_terms_in(const TmRanking *ranking, TmRow row);

/* Makes at most `wanted` parts, the best first. `held` has the top terms in each member. */
TmStatus tm_choose_label_parts(TmScope *scope, const TmVocabulary *vocabulary,
                               const TmRanking *ranking, const TmLabelMember *members,
                               const TmTopTerms *held, size_t count, int32_t wanted,
                               TmLabelParts *parts);

/* Whether one document has any of the parts. */
bool tm_has_label_part(const TmLabelParts *parts, TmRow row, TmMarks marks);

#endif
