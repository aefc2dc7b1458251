/* Stripping markup, quoted replies and boilerplate. */
#include <stdio.h>
#include <string.h>

#include "core/text/strip.h"
#include "harness/check.h"
#include "harness/random_texts.h"

typedef TmStatus (*Strip)(TmScope *scope, TmString *text, char *buffer);

static TmStatus strip_html(TmScope *scope, TmString *text, char *buffer)
{
    return tm_strip_html(scope, text, false, buffer);
}

static TmStatus strip_html_and_quotes(TmScope *scope, TmString *text, char *buffer)
{
    char *between;
    TM_TRY(TM_NEW(scope, between, text->length));
    TM_TRY(tm_strip_html(scope, text, true, between));
    return tm_strip_quotes(scope, text, buffer);
}

/* The text and the buffer have no byte to spare, so that a sanitizer sees any step past them. */
static TmString stripped(TmScope *scope, Strip strip, TmString text)
{
    char *copy, *buffer;
    CHECK_OK(TM_NEW(scope, copy, text.length));
    CHECK_OK(TM_NEW(scope, buffer, text.length));
    TmString result = {memcpy(copy, text.bytes, text.length), text.length};
    CHECK_OK(strip(scope, &result, buffer));
    CHECK(result.length <= text.length);
    return result;
}

static void check_text(TmString found, const char *expected)
{
    CHECK_THAT(tm_string_compare(found, string_of(expected)) == 0, "\"%.*s\" is not \"%s\"",
               (int)found.length, found.bytes, expected);
}

#define HTML(text, expected) check_text(stripped(scope, strip_html, string_of(text)), expected)
#define PLAIN(text) HTML(text, text)
#define QUOTES(text, expected)                                                                     \
    check_text(stripped(scope, strip_html_and_quotes, string_of(text)), expected)

TEST(strip_tags)
{
    HTML("<p>one</p><P>t<b>w</b>o<br/>three<td>four", "\none\n\ntwo\nthree four");
    HTML("<a href=\"x?a>b\" title='<i>'\nclass=c>link</a>", " link ");
    HTML("<!DOCTYPE html><?xml v?><!-- a > b -->text<![CDATA[data", "textdata");
    HTML("<o:p>word</o:p></span><input disabled type=x>", " word  ");
    HTML("<div>a < b, <IBM>, <ann@example.org></div>", "\na < b, <IBM>, <ann@example.org>\n");
}

TEST(strip_attributes_of_every_form)
{
    HTML("<p>a<button disabled onclick=\"if (a > b) x()\">b", "\na b");
    HTML("<a href = \"x\" title\n=\n'Home > x'>link", " link");
    HTML("<div @click=\"a > b\" [x.y]='>' data_é=\">\"/hidden =z>text", "\ntext");
    HTML("<a href=\"x\"title=\"y>z\">link", " link");
    HTML("<p><X-Y on z=\"a>b\">text", "\n text");
    PLAIN("when n<a and s = \"x\" holds");
}

TEST(strip_styles_and_scripts)
{
    HTML("<STYLE type=text/css>p > a { color: red }</Style>text", "  text");
    HTML("<script>if (a<b) write('<p>no</p>')</script>text", "  text");
    HTML("<script src='a.js'/>text", " text");
}

TEST(strip_broken_markup)
{
    HTML("<style>p { color: red }</head>text", " \ntext");
    HTML("<style>p {}<script>write('<p>no')</script>text", "   text");
    HTML("<p><font color=red text goes on</p>", "\n text goes on\n");
    HTML("<a href=\"x>one</a> <a href=\"y\">two</a>", " one   two ");
    HTML("<p>cut short <span style=\"color: red; font", "\ncut short ");
    HTML("<p>one <!-- never closed <p>two", "\none <!-- never closed \ntwo");
    HTML("<p>end<", "\nend<");
}

TEST(strip_leaves_plain_text_alone)
{
    PLAIN("");
    PLAIN("if a < b and c > d, or a<b and c>d");
    PLAIN("when n<a the value x=3 is kept, and all that follows");
    PLAIN("for (i=0; i<p && x==3; i++) y = p->next;");
    PLAIN("Shares of <IBM> and <BR> rose; #include <stdio.h>; List<Table> <grin> <3");
    PLAIN("AT&T, R&D; x && y, sun&part, ?a=1&copy=2 &# &#x; &");
}

TEST(strip_entities)
{
    HTML("caf&eacute; &Eacute; &#233;&#xE9; &AElig;&zwnj;", "café É éé Æ\u200c");
    HTML("&colon;&Lstrok;&zacute;&fjlig;&Afr;&nGt;&CounterClockwiseContourIntegral;", ":Łźfj𝔄≫∳");
    HTML("<p>caf&eacute, &copy 1999 ?a=1&copy=2 sun&part", "\ncafé, © 1999 ?a=1&copy=2 sun&part");
    PLAIN("cut&copy");
    HTML("CAF&EACUTE;&NBSP;&AMP;", "CAFé\u00a0&");
    HTML("a&nbsp b &amp c &amp;quot;d&#146;s", "a\u00a0 b & c \"d’s");
    HTML("&#0;&#xD800;&#99999999999999999999;&#x1F44D;", "   👍");
    HTML("&lt;p&gt;escaped &amp;amp; more&lt;/p&gt;", "\nescaped & more\n");
    HTML("<p>write &lt;br&gt; if a &lt; b</p>", "\nwrite <br> if a < b\n");
}

TEST(strip_quoted_replies)
{
    QUOTES("Ann wrote:\n\n> old\n  >> older\n|> oldest\nnew\na > b", "new\na > b");
    QUOTES("new\r\nOn 3 May, Ann\r\n<ann@example.org> wrote:\r\n> old\r\n", "new\r\n");
    QUOTES("new\nАнна ПИШЕТ:\n> old", "new\n");
    QUOTES("new\n-----Original Message-----\nold", "new\n");
    QUOTES("new\nFrom: Ann\nSent: Monday\nold", "new\n");
    QUOTES("<p>new<blockquote>old<blockquote>older</blockquote>old</blockquote>more",
           "new\n\nmore");
    QUOTES("The judge wrote:\nnot guilty", "The judge wrote:\nnot guilty");
    QUOTES("From: Ann\nSent: Monday\npassed on", "From: Ann\nSent: Monday\npassed on");
}

TEST(strip_below_reply_headers)
{
    QUOTES("new\nFrom: Ann\nDate: Monday\nTo: Bo\nSubject: Bill\n\nold", "new\n");
    QUOTES("new\n*From:* Ann\n*Subject:* Bill\n*Date:* Monday\nold", "new\n");
    QUOTES("neu\nVon: Ann\r\n\r\nGesendet: Montag\nalt", "neu\n");
    QUOTES("neuf\nDe\u00a0: Ann\nEnvoyé\u00a0: lundi\nvieux", "neuf\n");
    QUOTES("nuevo\nDe: Ana\nEnviado el: lunes\nviejo", "nuevo\n");
    QUOTES("новое\nОТ: Анна\nОтправлено: вчера\nстарое", "новое\n");
    QUOTES("新\n发件人：安\n发送时间：周一\n旧", "新\n");
    QUOTES("<p>new<p><b>Da:</b> Anna<br><b>Inviato:</b> lunedì<p>old", "new\n");
    QUOTES("trip\nFrom: Oslo\nDate: 3 May\nTo: Rome", "trip\nFrom: Oslo\nDate: 3 May\nTo: Rome");
}

/* Each would take minutes if a failed search were repeated from every piece. */
TEST(strip_is_linear)
{
    static const char *const pieces[] = {"<",
                                         "<a ",
                                         "<a x=\"",
                                         "<a b x=\"",
                                         "<a x='y",
                                         "<!--",
                                         "<!",
                                         "<script>",
                                         "<style>",
                                         "&amp",
                                         "&#1",
                                         "&lt;!--",
                                         "a b=",
                                         " \n",
                                         "from:\n",
                                         "a@b:\n\n",
                                         "<Z b x=\"\" y=\" \" z=\"",
                                         "<a b = ",
                                         "<a x=\"y\"z",
                                         "de:\n\n\n"};
    enum {
        SIZE = 1 << 20
    };
    for (size_t i = 0; i < TM_LENGTH(pieces); i++) {
        TmScope *scratch = tm_scope_child(scope);
        char *bytes;
        CHECK_OK(TM_NEW(scratch, bytes, SIZE));
        size_t length = (size_t)sprintf(bytes, "<p>kept</p>"), step = strlen(pieces[i]);
        for (; length + step <= SIZE; length += step)
            memcpy(bytes + length, pieces[i], step);
        TmString result = stripped(scratch, strip_html_and_quotes, (TmString){bytes, length});
        check_text((TmString){result.bytes, strlen("kept\n")}, "kept\n");
        tm_scope_destroy(scratch);
    }
}

TEST(strip_in_place_is_linear)
{
    static const char *const pieces[] = {"{code:", " ~~~", "data:a/b;", "a(", "at a.b()\n\n",
                                         "a.c:1 ", "org.", "\nThanks",  "@_", "<@a",
                                         "[a",     "a-\n", "IT "};
    TmClosings closings;
    TmStringList texts;
    CHECK_OK(tm_closings_init(scope, &closings));
    CHECK_OK(tm_string_list_init(scope, &texts));
    for (size_t i = 0; i < TM_LENGTH(pieces); i++)
        append_repeated(&texts, "kept\n", pieces[i], (1 << 19) / strlen(pieces[i]), "");
    TmStripRules rules = {.code = true,
                          .mentions = true,
                          .placeholders = true,
                          .mends_words = true,
                          .closings = &closings};
    CHECK_OK(tm_strip_texts(scope, &rules, &texts.strings));
    for (int32_t i = 0; i < texts.strings.count; i++)
        check_text(tm_first(tm_string_at(&texts.strings, i), strlen("kept")), "kept");
}

/* Adds texts of the format, whose %s stands for random words and whose %d for a long number. */
static void add_texts(TmScope *scope, TmStringList *texts, int count, int words, const char *format)
{
    for (int i = 0; i < count; i++) {
        uint64_t seed = (uint64_t)texts->strings.count;
        char own[256] = "", text[1024];
        for (int letter = 0; letter < words * 6; letter++)
            own[letter] = (char)(letter % 6 == 5 ? ' ' : 'a' + random_below(&seed, 26));
        snprintf(text, sizeof text, format, own, 10000 + i);
        CHECK_OK(tm_string_list_append(texts, string_of(text)));
    }
}

static void check_boilerplate(TmScope *scope, const TmStringList *texts, const char *expected)
{
    TmStrings keys;
    CHECK_OK(tm_find_boilerplate(scope, &texts->strings, &keys));
    check_text((TmString){keys.bytes, keys.starts[keys.count]}, expected);
}

TEST(boilerplate_is_what_different_texts_repeat)
{
    TmStringList texts;
    CHECK_OK(tm_string_list_init(scope, &texts));
    check_boilerplate(scope, &texts, "");
    add_texts(scope, &texts, 900, 10, "%s");
    add_texts(scope, &texts, 10, 10, "%s\nToo few have this line");
    check_boilerplate(scope, &texts, "");
    add_texts(scope, &texts, 15, 10, "%s\r\nTicket %d: DON’T reply to a@example.org!\r\n");
    add_texts(scope, &texts, 15, 10, "%s\n  ticket %d - don't reply to https://example.org/b");
    check_boilerplate(scope, &texts, "ticket don t reply to ");
}

TEST(boilerplate_is_not_a_flood_of_one_message)
{
    TmStringList texts;
    CHECK_OK(tm_string_list_init(scope, &texts));
    add_texts(scope, &texts, 100, 10, "%s");
    add_texts(scope, &texts, 100, 1, "Dear %s,\nThe disk is full\nFree some space on host%d");
    add_texts(scope, &texts, 100, 0, "The very same\ntext in two lines%s");
    check_boilerplate(scope, &texts, "");
}

static TmStatus strip_footers(TmScope *scope, TmString *text, char *buffer)
{
    TmLineSet boilerplate;
    TM_TRY(tm_line_set_init(scope, &boilerplate));
    TM_TRY(tm_line_set_add(&boilerplate, string_of("sent from my café")));
    TM_TRY(tm_line_set_add(&boilerplate, string_of("ok")));
    TM_TRY(tm_line_set_add(&boilerplate, string_of("с уважением")));
    return tm_strip_boilerplate(scope, text, &boilerplate, buffer);
}

#define FOOTERS(text, expected)                                                                    \
    check_text(stripped(scope, strip_footers, string_of(text)), expected)

TEST(boilerplate_goes_by_whole_lines)
{
    FOOTERS("one\n-- SENT from my CAFE\u0301!\r\ntwo\nOK", "one\ntwo\n");
    FOOTERS("one\nС уважением,\nａ\nｏｋ\no\u00adk\n2024 ok a@example.org\n", "one\nａ\n");
    FOOTERS("Sent from my café today\nsent from\nokay", "Sent from my café today\nsent from\nokay");
    FOOTERS("ok\n...\nSent from my café", "ok\n...\nSent from my café");
    FOOTERS("", "");
}

TEST(strip_many_texts_in_their_places)
{
    TmStringList texts;
    CHECK_OK(tm_string_list_init(scope, &texts));
    for (int i = 0; i < 30001; i++)
        CHECK_OK(tm_string_list_append(&texts, string_of(i % 2 == 0 ? "\ufeff> old\n<i>n&#101;w</i>"
                                                                    : "nothing to strip here")));
    CHECK_OK(tm_strip_texts(scope, &(TmStripRules){.html = true, .quotes = true}, &texts.strings));
    for (int i = 0; i < texts.strings.count; i++)
        check_text(tm_string_at(&texts.strings, i),
                   i % 2 == 0 ? "new                     " : "nothing to strip here");
}
