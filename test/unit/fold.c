/* Folding words. */
#include <string.h>

#include "core/text/fold.h"
#include "harness/check.h"

static void check_fold(const char *spelling, bool turkish, const char *expected)
{
    TmFoldBuffer buffer;
    TmString word = tm_fold((TmString){spelling, strlen(spelling)}, turkish, &buffer);
    word = tm_without_clitics(word, turkish);
    CHECK_THAT(tm_string_compare(word, (TmString){expected, strlen(expected)}) == 0,
               "\"%s\" gives \"%.*s\"", spelling, (int)word.length, word.bytes);
}

TEST(fold_examples)
{
    check_fold("ΟΔΟΣ", false, "οδος");
    check_fold("E\u0301TÉ", false, "été");
    check_fold("İZMIR", false, "izmir");
    check_fold("ISPARTA’YA", true, "ısparta");
    check_fold("L’HOMME'S", false, "homme");
    check_fold("O'Brien", false, "o'brien");
    check_fold("น้ำ", false, "น้ำ");
    check_fold("bad\xc3", false, "");
}

/* A soft hyphen is dropped, and sends the word the long way, through ICU. */
TEST(fold_shortcut_agrees_with_icu)
{
    for (int turkish = 0; turkish < 2; turkish++) {
        for (int code = 0x80; code < 0x800; code++) {
            const char word[] = {'A', (char)(0xc0 | code >> 6), (char)(0x80 | (code & 0x3f)),
                                 '\xc2', '\xad'};
            TmFoldBuffer quick, slow;
            CHECK_THAT(tm_string_compare(tm_fold((TmString){word, 3}, turkish, &quick),
                                         tm_fold((TmString){word, 5}, turkish, &slow)) == 0,
                       "U+%04X folds in two ways", code);
        }
    }
}
