#include "core/text/pieces.h"

#include "core/text/windows.h"

typedef struct Place {
    int32_t text; /* the one that holds the byte at `position` */
    uint32_t position;
} Place;

/* The first place at or after `position` where a cut may fall, in texts `text` to `end_text`. */
static Place next_cut(const TmStrings *texts, int32_t text, int32_t end_text, uint32_t position)
{
    if (position >= texts->starts[end_text])
        return (Place){end_text, texts->starts[end_text]};
    while (texts->starts[text + 1] <= position)
        text++;
    while (position < texts->starts[text + 1] && !TM_IS_BLANK((uint8_t)texts->bytes[position]))
        position++;
    return (Place){text + (position == texts->starts[text + 1]), position};
}

/* Looks for a cut every half a stretch, so it reads little and yet misses no long stretch. */
static Place end_of_piece(const TmCutter *cutter, bool *has_long_stretch)
{
    const TmStrings *texts = &cutter->texts;
    uint32_t text_count = TM_MIN((uint32_t)(texts->count - cutter->text), cutter->piece_size);
    int32_t end_text = cutter->text + (int32_t)text_count;
    uint32_t step = cutter->stretch_bytes / 2;
    Place end = {cutter->text, cutter->position};
    while (end.text < end_text && end.position - cutter->position < cutter->piece_size) {
        Place cut = next_cut(texts, end.text, end_text, end.position + step);
        if (cut.position - end.position > cutter->stretch_bytes) {
            *has_long_stretch = end.position == cutter->position;
            return *has_long_stretch ? cut : end;
        }
        end = cut;
    }
    return end;
}

TmStatus tm_cut_piece(TmScope *scope, TmCutter *cutter, TmPiece *piece)
{
    const TmStrings *texts = &cutter->texts;
    *piece = (TmPiece){.first_text = cutter->text, .first_byte = cutter->position};
    Place end = end_of_piece(cutter, &piece->has_long_stretch);
    int32_t count = end.text - cutter->text + (end.position > texts->starts[end.text]);

    uint32_t *starts;
    TM_TRY(TM_NEW(scope, starts, count + 1));
    starts[0] = 0;
    for (int32_t i = 1; i <= count; i++)
        starts[i] = TM_MIN(texts->starts[cutter->text + i], end.position) - cutter->position;
    piece->texts = (TmStrings){count, starts, texts->bytes + cutter->position};
    cutter->text = end.text;
    cutter->position = end.position;
    return tm_check_stop(scope);
}
