#include "core/text/identifiers.h"

#include "core/text/ascii.h"

/* ORA-00942 and HADOOP-17890 have five. */
#define SERIAL_DIGITS 6
#define NUMBERED_DIGITS 3
/* As git abbreviates them. */
#define SHORTEST_HASH 7
/* Windows' errors, such as 0x80070005, are this long. An address is longer. */
#define LONGEST_HEX_CODE 10
/* Between letters and digits. log4j2 has three, and the booking X7K9P2 five. */
#define RANDOM_CHANGES 4
#define SHORTEST_RANDOM 6
#define LONG_KEY 20

static bool is_hex_byte(char byte)
{
    return tm_is_ascii_digit(byte) || (byte >= 'a' && byte <= 'f');
}

static bool is_alphanumeric(char byte)
{
    return tm_is_ascii_letter(byte) || tm_is_ascii_digit(byte);
}

static bool is_masked_byte(char byte)
{
    return byte == 'x' || tm_is_ascii_digit(byte) || tm_is_one_of(byte, "-_.,:");
}

static size_t count_digits(TmString word)
{
    size_t digits = 0;
    for (size_t i = 0; i < word.length; i++)
        digits += tm_is_ascii_digit(word.bytes[i]);
    return digits;
}

static bool looks_random(TmString part)
{
    size_t digits = count_digits(part), changes = 0;
    for (size_t i = 1; i < part.length; i++)
        changes += tm_is_ascii_digit(part.bytes[i]) != tm_is_ascii_digit(part.bytes[i - 1]);
    return (tm_span(part, is_hex_byte) == part.length &&
            part.length >= SHORTEST_HASH + (digits == 0)) ||
           (part.length >= SHORTEST_RANDOM && changes >= RANDOM_CHANGES) ||
           (part.length >= LONG_KEY && digits >= NUMBERED_DIGITS);
}

static bool is_redaction(TmString word)
{
    return tm_find_keyword(word, "xx") < word.length &&
           (tm_span(word, is_masked_byte) == word.length ||
            tm_find_keyword(word, "xxxx") < word.length);
}

/* They are long, but many people meet the same one. */
static bool is_public_code(TmString word, TmString prefix)
{
    if (tm_starts_with(word, "0x"))
        return word.length <= LONGEST_HEX_CODE;
    return tm_is_listed(prefix, "cve iso kb v ") && word.length <= strlen("cve-2021-4422800");
}

bool tm_introduces_identifier(TmString word)
{
    return tm_is_listed(word, "acc account acct booking case customer ending id inc inv invoice nr "
                              "number ord order po ref reference req rma ticket tkt tracking "
                              "transaction txn auftrag bestellung konto rechnung commande compte "
                              "facture cuenta factura pedido conta fatura fattura ordine заказ ");
}

bool tm_introduces_status(TmString word)
{
    return tm_is_listed(word, "code errno error exit_code exitcode http http_status rc status "
                              "status_code statuscode ");
}

bool tm_is_identifier(TmString word)
{
    if (memchr(word.bytes, 'x', word.length) != NULL && is_redaction(word))
        return true;
    size_t digits = count_digits(word);
    if (digits == 0)
        return tm_span(word, is_hex_byte) == word.length && looks_random(word);
    TmString prefix = {word.bytes, tm_span(word, tm_is_ascii_letter)};
    if (is_public_code(word, prefix))
        return false;
    if (digits >= SERIAL_DIGITS || (digits >= NUMBERED_DIGITS && tm_introduces_identifier(prefix)))
        return true;
    while (word.length > 0) {
        TmString part = {word.bytes, tm_span(word, is_alphanumeric)};
        if (looks_random(part))
            return true;
        word = tm_after(word, TM_MAX(part.length, 1));
    }
    return false;
}

TmString tm_shape_of(TmString spelling, TmFoldBuffer *buffer)
{
    TmFoldBuffer folded;
    TmString word = tm_without_clitics(tm_fold(spelling, false, &folded), false);
    TmString prefix = {word.bytes, tm_span(word, tm_is_ascii_letter)};
    size_t length = 0;
    if (count_digits(word) < NUMBERED_DIGITS || is_public_code(word, prefix) ||
        tm_is_identifier(word))
        return (TmString){buffer->bytes, 0};
    for (size_t i = 0; i < word.length; i++) {
        if (!tm_is_ascii_digit(word.bytes[i]))
            buffer->bytes[length++] = word.bytes[i];
        else if (i == 0 || !tm_is_ascii_digit(word.bytes[i - 1]))
            buffer->bytes[length++] = TM_ANY_DIGITS;
    }
    return (TmString){buffer->bytes, length};
}
