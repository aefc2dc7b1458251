/* The SIMD form against the scalar one, and the Unicode table against ICU. */
#include <unicode/uchar.h>
#include <unicode/unorm2.h>
#include <unicode/ustring.h>

#include "core/text/token_stream.h"
#include "core/text/windows.h"
#include "harness/check.h"
#include "harness/random_texts.h"
#include "harness/reference_tokenizer.h"

TEST(tokens_simd_equals_scalar)
{
    for (TextStyle style = 0; style < TEXT_STYLES; style++) {
        TmStrings texts = random_texts(scope, 7, style, 1 << 20, 500);
        TmTokens simd, scalar = {0};
        size_t capacity = 0;
        CHECK_OK(tm_tokenize(scope, &(TmTokenizeRequest){texts, false}, &simd));
        CHECK_OK(TM_NEW_ZEROED(scope, scalar.text_starts, texts.count + 1));
        for (int32_t i = 0; i < texts.count; i++) {
            TmScanner scanner =
                tm_scanner(texts.bytes, texts.starts[i], texts.starts[i + 1], false);
            while (scanner.position < scanner.end) {
                CHECK_OK(tm_tokens_reserve(scope, &scalar, &capacity, TM_TOKENS_PER_READ));
                tm_read_tokens_scalar(&scanner, &scalar);
            }
            scalar.text_starts[i + 1] = scalar.count;
        }
        check_same_tokens(&texts, &simd, &scalar);
    }
}

TEST(tokens_windows_agree_with_the_table)
{
    for (int byte = 0; byte < 0x80; byte++) {
        CHECK_EQUAL(TM_IS_LETTER(byte), tm_class_of(byte) == TM_CLASS_LETTER);
        CHECK_EQUAL(TM_IS_DIGIT(byte), tm_class_of(byte) == TM_CLASS_DIGIT);
        CHECK_EQUAL(TM_IS_INNER(byte), tm_class_of(byte) == TM_CLASS_INNER);
        CHECK(!TM_IS_BLANK(byte) || tm_class_of(byte) == TM_CLASS_SEPARATOR);
    }
    for (int pair = 0; pair < 0x10000; pair++) {
        char bytes[] = {(char)(pair >> 8), (char)pair};
        if (TM_IS_LETTER_PAIR(pair >> 8, pair & 0xff))
            CHECK_EQUAL(tm_class_of(tm_decode(bytes, 2).code), TM_CLASS_LETTER);
    }
}

/* Whether both the table and this ICU know the character. */
static bool is_known(UChar32 code)
{
    UVersionInfo age;
    u_charAge(code, age);
    return u_isdefined(code) && (age[0] < 15 || (age[0] == 15 && age[1] == 0));
}

TEST(tokens_classes_agree_with_icu)
{
    for (UChar32 code = 0; code <= UCHAR_MAX_VALUE; code++) {
        TmClass type = tm_class_of(code);
        uint32_t category = U_GET_GC_MASK(code);
        if (!is_known(code))
            continue;
        if (category & U_GC_M_MASK)
            CHECK_EQUAL(type, TM_CLASS_MARK);
        if (category & U_GC_ND_MASK)
            CHECK_EQUAL(type, TM_CLASS_DIGIT);
        if (category & (U_GC_Z_MASK | U_GC_CC_MASK | U_GC_CO_MASK | U_GC_CS_MASK))
            CHECK_EQUAL(type, TM_CLASS_SEPARATOR);
        if ((category & (U_GC_LU_MASK | U_GC_LL_MASK)) && !u_hasBinaryProperty(code, UCHAR_EMOJI))
            CHECK_EQUAL(type, TM_CLASS_LETTER);
        if (u_hasBinaryProperty(code, UCHAR_UNIFIED_IDEOGRAPH))
            CHECK_EQUAL(type, TM_CLASS_UNSPACED);
        if (u_hasBinaryProperty(code, UCHAR_EMOJI_PRESENTATION))
            CHECK_EQUAL(type, TM_CLASS_EMOJI);
    }
}

/* The rules see a decomposed character as one character of the same class. */
TEST(tokens_decomposing_changes_no_character)
{
    UErrorCode error = U_ZERO_ERROR;
    const UNormalizer2 *nfd = unorm2_getNFDInstance(&error);
    for (UChar32 code = 0; code <= UCHAR_MAX_VALUE; code++) {
        UChar units[16];
        char bytes[64];
        int32_t length = unorm2_getDecomposition(nfd, code, units, TM_LENGTH(units), &error);
        if (length < 0 || !is_known(code))
            continue;
        u_strToUTF8(bytes, sizeof bytes, &length, units, length, &error);
        CHECK(U_SUCCESS(error));
        TmCharacter character = tm_decode_character(bytes, 0, (uint32_t)length);
        CHECK_THAT(character.end == (uint32_t)length && character.type == tm_class_of(code),
                   "U+%04X", code);
    }
}
