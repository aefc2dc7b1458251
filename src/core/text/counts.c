#include "core/text/counts.h"

#include "core/text/tokens.h"

TmStatus tm_count(TmScope *scope, const TmCountRequest *request, TmCounts *counts)
{
    TM_SCRATCH(scratch, scope);
    const TmStrings *texts = &request->texts;
    TmTokens tokens;
    TmStringSet spellings;
    uint32_t *cell_ends, cells = 0; /* for each spelling, one past its latest cell */
    TM_TRY(tm_tokenize(scratch, &(TmTokenizeRequest){*texts, false}, &tokens));
    TM_TRY(tm_string_set_init(scope, &spellings));
    TM_TRY(TM_NEW_ZEROED(scratch, cell_ends, tokens.count));
    TM_TRY(TM_NEW(scope, counts->text_starts, texts->count + 1));
    TM_TRY(TM_NEW(scope, counts->cell_spellings, tokens.count));
    TM_TRY(TM_NEW_ZEROED(scope, counts->cell_counts, tokens.count));
    for (int32_t text = 0; text < texts->count; text++) {
        TM_TRY(tm_check_stop(scope));
        counts->text_starts[text] = cells;
        for (uint32_t i = tokens.text_starts[text]; i < tokens.text_starts[text + 1]; i++) {
            int kind = tokens.kinds[i] & ~TM_TOKEN_UNSPACED;
            if (kind != TM_TOKEN_WORD && kind != TM_TOKEN_ALPHANUMERIC)
                continue;
            int32_t spelling;
            TmString token = {texts->bytes + tokens.starts[i], tokens.lengths[i]};
            TM_TRY(tm_string_set_add(&spellings, token, &spelling));
            if (cell_ends[spelling] <= counts->text_starts[text]) {
                counts->cell_spellings[cells] = spelling;
                cell_ends[spelling] = ++cells;
            }
            counts->cell_counts[cell_ends[spelling] - 1]++;
        }
    }
    counts->text_starts[texts->count] = cells;
    counts->spellings = *tm_string_set_strings(&spellings);
    return TM_OK;
}
