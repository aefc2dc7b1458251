/*
 * A signature runs from a line of two dashes, or from a closing, to the end of its message. That is
 * the end of the text, or the start of what it quotes. Only "-- " may stand far from there.
 * The words of a closing also open letters and sentences, so what follows must not read as prose.
 */
#include "core/text/ascii.h"
#include "core/text/lines.h"
#include "core/text/strip.h"

#define MAX_CLOSING_BYTES 52
/* A name, a title, an address, and a disclaimer. */
#define MAX_LINES 12
#define MAX_PLAIN_LINES 6
#define MAX_PLAIN_LINE_BYTES 100
#define MAX_NAME_WORDS 4
/* In a text whose line breaks were lost. */
#define MAX_INLINE_BYTES 160

/* A long signature may follow these. */
static const char formal_closings[] =
    "regards|kind regards|kindest regards|best regards|warm regards|warmest regards|with regards|"
    "with kind regards|with best regards|thanks regards|thanks and regards|thanks best regards|"
    "thanks and best regards|best wishes|sincerely|sincerely yours|yours sincerely|"
    "yours faithfully|yours truly|respectfully|rgds|"
    "mit freundlichen grüßen|mit freundlichem gruß|mit besten grüßen|freundliche grüße|"
    "viele grüße|beste grüße|liebe grüße|herzliche grüße|schöne grüße|mit freundlichen grüssen|"
    "mit freundlichem gruss|mit besten grüssen|freundliche grüsse|viele grüsse|beste grüsse|"
    "liebe grüsse|herzliche grüsse|mit freundlichen gruessen|viele gruesse|mfg|"
    "cordialement|bien cordialement|très cordialement|cdlt|bien à vous|salutations|"
    "sincères salutations|meilleures salutations|salutations distinguées|"
    "atentamente|muy atentamente|cordialmente|saludos|un saludo|saludos cordiales|"
    "un cordial saludo|reciba un cordial saludo|gracias y un saludo|"
    "atenciosamente|cumprimentos|melhores cumprimentos|com os melhores cumprimentos|"
    "cordiali saluti|distinti saluti|saluti|un saluto|"
    "met vriendelijke groet|met vriendelijke groeten|vriendelijke groet|vriendelijke groeten|"
    "hoogachtend|mvg|med vänliga hälsningar|med vänlig hälsning|vänliga hälsningar|"
    "med venlig hilsen|venlig hilsen|med vennlig hilsen|vennlig hilsen|mvh|"
    "ystävällisin terveisin|terveisin|pozdrawiam|z poważaniem|z wyrazami szacunku|s pozdravem|"
    "s pozdravom|üdvözlettel|cu stimă|saygılarımla|με εκτίμηση|hormat kami|trân trọng|"
    "с уважением|с наилучшими пожеланиями|з повагою|з найкращими побажаннями|"
    "مع التحية|مع خالص التحية|با احترام|בברכה|此致|此致敬礼|敬具|よろしくお願いいたします|"
    "よろしくお願いします|"
    "sent from my iphone|sent from my ipad|get outlook for ios|get outlook for android|"
    "von meinem iphone gesendet|envoyé de mon iphone|enviado desde mi iphone|";

/* A message may also go on after these, so what follows must look like a signature. */
static const char casual_closings[] =
    "thanks|thank you|many thanks|thanks again|thanks a lot|thanks in advance|thank you very much|"
    "thank you in advance|cheers|best|all the best|yours|warmly|br|take care|"
    "danke|vielen dank|gruß|gruss|grüße|grüsse|lg|vg|merci|merci beaucoup|merci d avance|"
    "bonne journée|gracias|muchas gracias|un abrazo|obrigado|obrigada|abraço|abraços|att|grazie|"
    "grazie mille|groet|groeten|groetjes|bedankt|hälsningar|hilsen|kiitos|dziękuję|teşekkürler|"
    "iyi çalışmalar|спасибо|заранее спасибо|дякую|谢谢|감사합니다|";

static TmStatus add_closings(TmScope *scope, const char *closings, TmLineSet *set)
{
    TM_TRY(tm_line_set_init(scope, set));
    for (const char *bar; (bar = strchr(closings, '|')) != NULL; closings = bar + 1)
        TM_TRY(tm_line_set_add(set, (TmString){closings, (size_t)(bar - closings)}));
    return TM_OK;
}

TmStatus tm_closings_init(TmScope *scope, TmClosings *closings)
{
    TM_TRY(add_closings(scope, formal_closings, &closings->formal));
    return add_closings(scope, casual_closings, &closings->casual);
}

typedef enum Opening {
    NO_OPENING,
    CASUAL,
    FORMAL,
    SIGNED, /* by a name on its line */
    DELIMITER,
} Opening;

static int count_words(TmString line)
{
    int words = 0;
    for (size_t i = 0; i < line.length; i++)
        words +=
            !tm_is_blank_byte(line.bytes[i]) && (i == 0 || tm_is_blank_byte(line.bytes[i - 1]));
    return words;
}

static bool ends_sentence(TmString line)
{
    return line.length > 0 && tm_is_one_of(line.bytes[line.length - 1], ".?!:");
}

static bool is_within_part(char byte)
{
    return byte != ',' && byte != '|' && byte != '/';
}

/* "Ann Lee" of "Ann Lee | Sales". It is cut off above `most` bytes. */
static TmString first_part(TmString line, size_t most)
{
    return tm_first(line, tm_span(tm_first(line, most + 1), is_within_part));
}

/* Letter case would tell more, but must not change a text's terms. */
static bool is_prose(TmString line)
{
    return count_words(first_part(line, MAX_PLAIN_LINE_BYTES)) >=
           (ends_sentence(line) ? MAX_NAME_WORDS : 2 * MAX_NAME_WORDS);
}

static bool starts_with_name(TmString line)
{
    return ends_sentence(line)
               ? count_words(line) <= 2
               : count_words(first_part(line, MAX_PLAIN_LINE_BYTES)) < MAX_NAME_WORDS;
}

/* As "Best regards Ann Lee", but not "With regards to billing". One word is too little to go by. */
static bool has_name_after_closing(TmString line, const TmClosings *closings)
{
    for (size_t i = line.length, words = 0; words < 2 && i-- > 1;) {
        if (line.bytes[i - 1] != ' ' || line.bytes[i] == ' ')
            continue;
        if (tm_match_line(&closings->formal, tm_first(line, i)) == TM_LISTED_LINE)
            return count_words(tm_first(line, i)) > 1 && !tm_starts_with(line, "with regards to");
        words++;
    }
    return false;
}

/* A closing may have the name on its line, or itself in another language. */
static Opening closing_in(TmString line, const TmClosings *closings)
{
    if (tm_begins_none_of(&closings->formal, &closings->casual, line))
        return NO_OPENING;
    TmString words = first_part(line, MAX_CLOSING_BYTES);
    if (words.length > MAX_CLOSING_BYTES)
        return NO_OPENING;
    TmString name = tm_after(line, TM_MIN(words.length + 1, line.length));
    if (tm_match_line(&closings->formal, words) == TM_LISTED_LINE)
        return name.length == 0 ? FORMAL : is_prose(name) ? NO_OPENING : SIGNED;
    if (tm_match_line(&closings->casual, words) == TM_LISTED_LINE)
        return count_words(name) <= 2 && !ends_sentence(name) ? CASUAL : NO_OPENING;
    return name.length == 0 && !ends_sentence(words) && has_name_after_closing(words, closings)
               ? FORMAL
               : NO_OPENING;
}

static Opening opening_of(TmString line, const TmClosings *closings)
{
    TmString content = tm_trimmed(line);
    if (content.length == 0 || content.bytes[0] == '>')
        return NO_OPENING;
    if (tm_is_keyword(content, "--\u00a0"))
        return DELIMITER;
    /* Editors and HTML lose the space. */
    if (tm_is_keyword(content, "--"))
        return tm_starts_with(tm_after(line, (size_t)(content.bytes - line.bytes)), "-- ")
                   ? DELIMITER
                   : FORMAL;
    return closing_in(content, closings);
}

/* "Thanks\nit works now" goes on, and "Thanks\nAnn Lee\nSales" does not. */
static bool looks_signed(TmString line, int number)
{
    return line.length <= MAX_PLAIN_LINE_BYTES && number < MAX_PLAIN_LINES &&
           (number > 0 ? !tm_ends_with(line, "?") &&
                             (count_words(line) <= 2 * MAX_NAME_WORDS || !ends_sentence(line))
                       : starts_with_name(line));
}

static bool is_postscript(TmString line)
{
    static const char *const openings[] = {"p.s", "ps:", "ps.", "ps ", "edit:", "update:"};
    for (size_t i = 0; i < TM_LENGTH(openings); i++)
        if (tm_starts_with(line, openings[i]))
            return true;
    return false;
}

/* The end of the signature that `closing` opens, or NULL if it opens none. */
static const char *end_of_signature(Opening opening, TmString closing, TmString rest)
{
    const char *end = rest.bytes + rest.length;
    int number = 0;
    for (TmString line; opening != DELIMITER && tm_take_line(&rest, &line);) {
        TmString content = tm_trimmed(line);
        if (content.length == 0)
            continue;
        if (tm_starts_quote(content, rest) || is_postscript(content))
            return line.bytes;
        if (number == 0 && opening != SIGNED && is_prose(content))
            return NULL;
        /* "Thanks," above a name is as sure as "Regards". */
        if (number == 0 && tm_ends_with(closing, ",") && !ends_sentence(content) &&
            starts_with_name(content))
            opening = SIGNED;
        if (number == MAX_LINES || (opening == CASUAL && !looks_signed(content, number)))
            return NULL;
        number++;
    }
    return end;
}

/* As "Dear Ann,", which leaves the message still to come. */
static bool is_greeting(TmString line)
{
    return tm_ends_with(line, ",") && count_words(line) <= MAX_NAME_WORDS;
}

static void strip_inline_signature(char *bytes, size_t length, const TmClosings *closings)
{
    TmString content = tm_trimmed((TmString){bytes, length});
    length = (size_t)(content.bytes - bytes) + content.length;
    for (size_t i = length; i > 2 && length - i < MAX_INLINE_BYTES && bytes[i - 1] != '\n'; i--) {
        TmString last = {bytes + i, length - i};
        if (bytes[i - 1] == ' ' && tm_is_one_of(bytes[i - 2], ".!?") &&
            closing_in(last, closings) >= FORMAL)
            memset(bytes + i, ' ', last.length);
    }
}

TmStatus tm_strip_signatures(TmScope *scope, char *bytes, size_t length, const TmClosings *closings)
{
    bool has_message = false;
    for (TmString rest = {bytes, length}, line; tm_take_line(&rest, &line);) {
        TM_TRY(tm_check_stop(scope));
        Opening opening = has_message ? opening_of(line, closings) : NO_OPENING;
        const char *end =
            opening != NO_OPENING ? end_of_signature(opening, tm_trimmed(line), rest) : NULL;
        if (end != NULL) {
            memset(bytes + (line.bytes - bytes), ' ', (size_t)(end - line.bytes - 1));
            bytes[end - bytes - 1] = '\n';
            rest = tm_after(rest, (size_t)(end - rest.bytes));
        }
        has_message =
            has_message || (tm_trimmed(line).length > 0 && !is_greeting(tm_trimmed(line)));
    }
    strip_inline_signature(bytes, length, closings);
    return TM_OK;
}
