/* The tables _terms, _unsorted_terms and _phrases. */
#ifndef PG_MODEL_STORE_TERMS_H
#define PG_MODEL_STORE_TERMS_H

#include "core/corpus/term_runs.h"
#include "core/model/ranking.h"
#include "pg/model/model.h"
#include "pg/model/spi/sql.h"

/* Without any terms. */
void start_vocabulary(const Model *model, TmScope *scope, TmVocabulary *vocabulary);
/* The column `run`. Valid until the next row. */
TmTermCursor read_term_run(Rows *rows);
/* Without its phrases. */
void load_vocabulary(const Model *model, TmScope *scope, TmVocabulary *vocabulary);
/* They are a few thousand at most. */
void load_phrases(const Model *model, TmScope *scope, TmPhrases *phrases);

/* Gives them ids from `first_id` on. Their counts of documents are left to the caller. */
void store_new_terms(const Model *model, const TmVocabulary *added, int32 first_id);
void replace_terms(const Model *model, const TmVocabulary *vocabulary);
void replace_phrases(const Model *model, const TmPhrases *phrases);

Value ranking_value(const TmVocabulary *vocabulary, const TmRanking *ranking);

__attribute__((noreturn)) void report_missing_terms(const Model *model);
/* Like require_ok, but bad input is the model's damage. */
void require_intact(const Model *model, TmScope *scope, TmStatus status);

#endif
