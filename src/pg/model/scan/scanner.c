/*
 * A plan is a list of texts: the format of parts, the kinds that are stripped as bits, and then
 * five lists, each after its length. They hold the languages, the stop words, the boilerplate, the
 * words before ids, and three texts for each phrase. A phrase's term is "t" and its text, or "n"
 * and a negation's number.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "core/corpus/pending_rows.h"
#include "pg/model/scan/rows.h"
#include "pg/model/scan/scanner.h"
#include "pg/runtime/core.h"
#include "pg/text/analyzer.h"

struct Scanner {
    MemoryContext context;
    TmScope *scope;
    ReadingRules rules;
    TmStringSet terms;
    TmPhrases phrases;
    Analyzer *analyzer;
    TmStringList keys;
    TmStringSet groups;
    TM_LIST(TmDocumentFacts) facts;
    TmPendingRows counts;
    TmMarkRows marks;
};

static Scanner *new_scanner(TmScope *scope)
{
    MemoryContext context =
        AllocSetContextCreate(CurrentMemoryContext, "textmine scanner", ALLOCSET_DEFAULT_SIZES);
    Scanner *scanner = MemoryContextAlloc(context, sizeof *scanner);
    *scanner = (Scanner){context, child_scope(scope)};
    require_ok(scope, tm_string_set_init(scanner->scope, &scanner->terms));
    require_ok(scope, tm_phrases_init(scanner->scope, &scanner->phrases));
    require_ok(scope, tm_string_list_init(scanner->scope, &scanner->keys));
    require_ok(scope, tm_string_set_init(scanner->scope, &scanner->groups));
    return scanner;
}

Scanner *scanner_create(TmScope *scope, const ReadingRules *rules, const TmStrings *sample)
{
    Scanner *scanner = new_scanner(scope);
    MemoryContext caller = MemoryContextSwitchTo(scanner->context);
    scanner->rules = *rules;
    scanner->analyzer = analyzer_create(scanner->scope, rules, &scanner->terms);
    analyzer_learn_phrases(scanner->analyzer, sample, &scanner->phrases);
    analyzer_mark_phrases(scanner->analyzer, &scanner->phrases, scanner->scope, &scanner->marks);
    MemoryContextSwitchTo(caller);
    return scanner;
}

static TmString copy_of(TmString text)
{
    return (TmString){pnstrdup(text.bytes, text.length), text.length};
}

static TmString text_of_term(const Scanner *scanner, int32 term)
{
    return term >= 0 ? copy_of(tm_string_at(tm_string_set_strings(&scanner->terms), term))
                     : string_of("");
}

List *scanner_phrases(const Scanner *scanner)
{
    List *phrases = NIL;
    for (int32 i = 0; i < tm_phrase_count(&scanner->phrases); i++) {
        TmTermPair pair = tm_phrase_terms(&scanner->phrases, i);
        ScanPhrase *phrase = palloc(sizeof *phrase);
        *phrase = (ScanPhrase){pair, text_of_term(scanner, pair.first),
                               text_of_term(scanner, pair.second),
                               copy_of(tm_phrase_spelling(&scanner->phrases, i))};
        phrases = lappend(phrases, phrase);
    }
    return phrases;
}

static List *append_list(List *plan, const List *texts)
{
    return list_concat(lappend(plan, psprintf("%d", list_length(texts))), texts);
}

static char *planned_term(int32 term, TmString text)
{
    return term >= 0 ? psprintf("t%s", text.bytes) : psprintf("n%d", -term);
}

Value scanner_plan(const Scanner *scanner)
{
    int strips = 0;
    for (int kind = 0; kind < STRIP_KINDS; kind++)
        strips |= scanner->rules.strips[kind] << kind;
    List *phrases = scanner_phrases(scanner), *texts = NIL;
    ListCell *cell;
    foreach (cell, phrases) {
        const ScanPhrase *phrase = lfirst(cell);
        texts = lappend(texts, planned_term(phrase->pair.first, phrase->first));
        texts = lappend(texts, planned_term(phrase->pair.second, phrase->second));
        texts = lappend(texts, unconstify(char *, phrase->spelling.bytes));
    }
    List *plan = list_make2(psprintf("%d", TM_PART_FORMAT), psprintf("%d", strips));
    plan = append_list(plan, scanner->rules.languages);
    plan = append_list(plan, scanner->rules.stop_words);
    plan = append_list(plan, scanner->rules.boilerplate);
    plan = append_list(plan, scanner->rules.id_words);
    return cstrings_value(append_list(plan, texts));
}

/* Anyone may call the aggregate, with any array. */
static __attribute__((noreturn)) void refuse_plan(void)
{
    ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
            errmsg("the plan of a scan cannot be read"),
            errhint("Install the same release of pg_textmine on every server."));
}

static char *take_text(ArrayIterator plan)
{
    Datum element;
    bool is_null;
    if (!array_iterate(plan, &element, &is_null) || is_null)
        refuse_plan();
    return TextDatumGetCString(element);
}

static List *take_list(ArrayIterator plan)
{
    List *texts = NIL;
    for (int32 left = pg_strtoint32(take_text(plan)); left > 0; left--)
        texts = lappend(texts, take_text(plan));
    return texts;
}

static int32 term_of_plan(Scanner *scanner, const char *text)
{
    int32 term = text[0] == 'n' ? pg_strtoint32(text + 1) : 0;
    if (term > 0 && term <= TM_MAX_WORDINGS)
        return -term;
    if (text[0] != 't')
        refuse_plan();
    require_ok(scanner->scope, tm_string_set_add(&scanner->terms, string_of(text + 1), &term));
    return term;
}

Scanner *scanner_of_plan(TmScope *scope, ArrayType *array)
{
    Scanner *scanner = new_scanner(scope);
    MemoryContext caller = MemoryContextSwitchTo(scanner->context);
    ArrayIterator plan = array_create_iterator(array, 0, NULL);
    if (pg_strtoint32(take_text(plan)) != TM_PART_FORMAT)
        refuse_plan();
    ReadingRules *rules = &scanner->rules;
    int32 strips = pg_strtoint32(take_text(plan));
    for (int kind = 0; kind < STRIP_KINDS; kind++)
        rules->strips[kind] = ((uint32)strips >> kind & 1) != 0;
    rules->analysis = IN_CONTEXT;
    rules->languages = take_list(plan);
    rules->stop_words = take_list(plan);
    rules->boilerplate = take_list(plan);
    rules->id_words = take_list(plan);
    List *phrases = take_list(plan);
    if (rules->languages == NIL || list_length(phrases) % 3 != 0)
        refuse_plan();
    for (int i = 0; i < list_length(phrases); i += 3) {
        TmTermPair pair = {term_of_plan(scanner, list_nth(phrases, i))};
        pair.second = term_of_plan(scanner, list_nth(phrases, i + 1));
        require_ok(scope,
                   tm_phrases_add(&scanner->phrases, pair, string_of(list_nth(phrases, i + 2))));
    }
    scanner->analyzer = analyzer_create(scanner->scope, rules, &scanner->terms);
    analyzer_mark_phrases(scanner->analyzer, &scanner->phrases, scanner->scope, &scanner->marks);
    MemoryContextSwitchTo(caller);
    return scanner;
}

static void keep_counts(Scanner *scanner)
{
    TmCsr counts = analyzer_lend_counts(scanner->analyzer);
    require_ok(scanner->scope, tm_add_pending_rows(scanner->scope, &scanner->counts, &counts));
}

void scanner_add(Scanner *scanner, TmString key, int64 time, TmString group, TmString text)
{
    int32 place = -1;
    if (group.bytes != NULL)
        require_ok(scanner->scope, tm_string_set_add(&scanner->groups, group, &place));
    require_ok(scanner->scope, tm_string_list_append(&scanner->keys, key));
    require_ok(scanner->scope,
               TM_APPEND(scanner->scope, scanner->facts,
                         (TmDocumentFacts){time, hash_of_text(text, group), place + 1}));
    if (analyzer_add(scanner->analyzer, text))
        keep_counts(scanner);
}

int64 scanner_rows(const Scanner *scanner)
{
    return (int64)scanner->facts.count;
}

TmString scanner_finish(Scanner *scanner, TmScope *scope)
{
    MemoryContext caller = MemoryContextSwitchTo(scanner->context);
    TmPartContents contents = {
        .keys = scanner->keys.strings, .facts = scanner->facts.items, .marks = &scanner->marks};
    keep_counts(scanner);
    contents.counts = tm_pending_runs(&scanner->counts);
    contents.groups = *tm_string_set_strings(&scanner->groups);
    contents.terms = strings_in_utf8(scanner->scope, tm_string_set_strings(&scanner->terms));
    contents.forms = analyzer_finish(scanner->analyzer);
    TmString part;
    require_ok(scope, tm_pack_part(scope, &contents, &part));
    MemoryContextSwitchTo(caller);
    tm_scope_destroy(scanner->scope);
    MemoryContextDelete(scanner->context);
    return part;
}
