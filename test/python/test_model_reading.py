"""What a model takes out of tickets, mail, posts and logs, and what it keeps together."""

import hashlib
import random
import re
from collections import defaultdict

import pytest

from matrices import scalar
from models import insert_rows
from stories import column
from themed import create

MANUAL = ", maintenance => 'manual', rebuild_ratio => 'Infinity'"
WORDS = [
    "printer toner paper jam cartridge tray scanner ink",
    "invoice refund payment charge card billing receipt tax",
    "password login account reset token username session browser",
]


def tickets(count):
    rng = random.Random(count)
    return [
        "The " + " and the ".join(rng.sample(WORDS[i % 3].split(), 4)) + "." for i in range(count)
    ]


def terms_by_document(db):
    found = defaultdict(set)
    for doc_id, term, _ in db.execute("SELECT * FROM csr_cells(textmine.model_matrix('m'))"):
        found[doc_id].add(term)
    return found


def assert_terms(db, cases, options="", language="english"):
    """Both in a build and in an update. The expected terms have commas between them."""
    create(db, list(cases), f"{MANUAL}, topics => 0 {options}", language)
    insert_rows(db, enumerate(cases, len(cases)))
    db.execute("CALL textmine.update_model('m')")
    found = terms_by_document(db)
    expected = {text: set(terms.split(",")) - {""} for text, terms in cases.items()}
    for first in (0, len(cases)):
        assert {text: found[i] for i, text in enumerate(cases, first)} == expected


def shown_words(db):
    query = """SELECT label FROM m.topics UNION SELECT unnest(top_terms) FROM m.topics
               UNION SELECT label FROM m.themes UNION SELECT term FROM m.topic_terms
               UNION SELECT label FROM m.clusters UNION SELECT unnest(top_terms) FROM m.clusters"""
    return set(re.findall(r"\w+", " ".join(column(db, query))))


def test_signatures(db):
    long = "".join(f"\nline{i}" for i in range(20))
    signed = [
        "\n\n-- \nAnn Lee\nSales" + long,
        "\r\n--\r\nAnn Lee\r\nSales",
        "\n\nKind regards,\n\nAnn Lee\nHead of Sales, Acme Ltd\nThis mail is private. Delete it.",
        "\nBEST REGARDS, Ann Lee",
        "\nThanks!\nAnn\nAcme Ltd.",
        "\nCheers, Ann",
        " Kind regards, Ann Lee, Acme",
        "\nThanks,\nAnn Lee | Head of Sales | Acme Ltd\n12 High Street",
        "\nThanks,\nAnn\n\nThis mail and all of its attachments are meant for its recipient alone.",
        "\nBest regards Ann Lee",
        "\nKind regards / Mit freundlichen Grüßen\nJan van der Berg",
        "\n\nSent from my iPhone",
        "\n\nMit freundlichen Grüßen\nAnn Lee",
        "\nCordialement,\nAnn",
        "\nС уважением,\nАнна",
        "<br>--&nbsp;<br>Ann<br></p>",
    ]
    cases = {f"Printer jams.{signature}": "printer,jam" for signature in signed}
    cases |= {
        "Thanks\nPrinter": "printer",
        "Steps\n--\nOpen the tray and it jams.": "step,open,tray,jam",
        "Printer jams.\nThanks\nBut is the toner empty too?": "printer,jam,toner,empti",
        "Printer jams.\nThanks, the toner works.": "printer,jam,toner,work",
        "Printer jams.\nRegards\nAnn\nP.S. toner": "printer,jam,p.s.,toner",
        "Printer jams.\nRegards\nAnn\n\n> toner": "printer,jam,toner",
        "Printer jams.\nRegards\nAnn\nPS toner": "printer,jam,ps,toner",
        "Printer jams.\nRegards\nAnn\nUPDATE: toner": "printer,jam,updat,toner",
        "Hi team,\nThanks!\nPrinter broken": "team,printer,broken",
        "Printer jams.\nThank you\nMy toner is empty": "printer,jam,toner,empti",
        "Printer jams. Respectfully, I want my toner.": "printer,jam,respect,toner",
        "Printer\nSincerely, this is a jam.\nToner": "printer,jam,toner",
        "Hola\nSaludos\nLa impresora tiene papel.": "hola,saludo,impresora,papel",
        "Printer jams.\nWith regards to toner\nempty": "printer,jam,toner,empti",
        "Jam\nRegards" + long: "jam," + ",".join(long.split()),
    }
    assert_terms(db, cases, ", strip => '{html,signatures}'")


def test_mentions(db):
    cases = {
        "@united .@Ann_Lee: bag lost (@_bob, @josé.díaz)": "bag,lost",
        "@ann@example.social u/ann_lee bag": "bag",
        "<@U024BE7LH> <@!80351110224678912> <#C024BE7LR|general> <!here> [~ann.lee] bag": "bag",
        "bag @ gate, write to lost@example.org or lost@found": "bag,gate,write,lost,found",
    }
    assert_terms(db, cases, ", strip => '{mentions}'")


def test_ids(db):
    digest = hashlib.sha256().hexdigest()
    cases = {
        f"commit {digest} {digest[:7]} 550e8400-e29b-41d4-a716-446655440000": "commit",
        "order ORD-2024-001234 INV-10023 1Z999AA10123456784 X7K9P2, order #1234": "order",
        "DE89370400440532013000 0x00007f3a2c001000 2021-09-08T00:21:11.596Z late": "late",
        "card XXXX XXXX1234 xx/xx/XXXX [REDACTED] <PERSON_1> *NUMBER* Exxon": "card,exxon",
        "ORA-00942 CVE-2021-44228": "ora-00942,cve-2021-44228",
        "0x80070005 KB5034441": "0x80070005,kb5034441",
        "log4j2 H1N1 x86_64 decade [urgent] *new*": "log4j2,h1n1,x86_64,decad,urgent,new",
    }
    assert_terms(db, cases, ", strip => '{ids}'")


TRACES = [
    """java.lang.IllegalStateException: widget exploded
\tat org.apache.gadget.Spinner.whirl(Spinner.java:12)
\tat java.base/java.lang.Thread.run(Thread.java:833) ~[na:na]
Caused by: java.io.IOException: flux
\tat sun.nio.Sprocket.crank(Native Method)
\t... 12 more""",
    "java.io.IOException: widget at org.gadget.Spinner.whirl(Spinner.java:12) at "
    "org.gadget.Sprocket.crank(Sprocket.java:3)",
    """Traceback (most recent call last):
  File "/srv/gadget/spinner.py", line 12, in whirl
    return sprocket.crank(flux)
           ^^^^^^^^^^^^^^^^^^^^
ValueError: widget exploded""",
    """TypeError: widget exploded
    at whirl (/srv/gadget/spinner.js:12:3)
    at new Promise (<anonymous>)
    at node:internal/main:3:1""",
    """System.NullReferenceException: Widget exploded.
   at Gadget.Spinner.Whirl(Sprocket flux) in C:\\gadget\\Spinner.cs:line 12
   at Gadget.Program.Main()""",
    """panic: widget exploded

goroutine 1 [running]:
gadget.whirl(0x0)
\t/srv/gadget/spinner.go:12 +0x1d
main.main()
\t/srv/gadget/main.go:3 +0x2""",
    """spinner.rb:12:in `whirl': widget exploded (RuntimeError)
\tfrom sprocket.rb:3:in `crank'""",
    "#0 /srv/gadget/spinner.php(12): whirl()\n#1 {main}",
    "#0  0x00007f3a in whirl () from /lib/gadget.so\n#1  crank (flux=1) at sprocket.c:3",
    "```python\nwidget = sprocket.crank(flux)\n-- \n```",
    "~~~\nwidget exploded\n~~~",
    "{code:java}widget.whirl();{code} {noformat}\nsprocket exploded\n{noformat}",
    "![](data:image/png;base64,iVBORw0KGgo+Widget/Sprocket==) data:text/plain,widget%20flux",
    "data:image/png;base64," + "Widget+" * 10 + "\n" + "Sprocket/" * 8 + "\nFlux==",
]


def test_code_names_nothing(db):
    texts = tickets(len(TRACES) * 12)
    texts[::2] = [
        f"{text}\n{TRACES[i % len(TRACES)]}\nThe aftermath{i % 3}."
        for i, text in enumerate(texts[::2])
    ]
    create(db, texts, f"{MANUAL}, topics => 3, strip => '{{signatures,code}}'", "english")
    after = {f"aftermath{i}" for i in range(3)}
    assert shown_words(db) == set(" ".join(WORDS).split()) | after
    found = terms_by_document(db)
    assert all(found[i] & after for i in range(0, len(texts), 2))
    db.execute("CALL textmine.alter_model('m', strip => '{}')")
    assert "widget" in shown_words(db)


def test_prose_about_code_stays(db):
    cases = {
        "at shop.open() the door jams": "shop,open,door,jam",
        "meet\nat 10:30 (sharp)": "meet,sharp",
        "Title\n~~~~~\nbody\n~~~~~\nuse {code} here, ``` too": "titl,bodi,use,code",
        "big data: text, images": "big,data,text,imag",
        "org.apache.hadoop.fs.FileSystem hangs": "filesystem,hang",
        "{noformat}the door jams{noformat}": "door,jam",
    }
    assert_terms(db, cases, ", strip => '{code}'")


def test_a_sentence_with_a_position_is_no_frame(db):
    create(db, ["Crash\nAt parser.c:120 the buffer overflows", *tickets(30)], MANUAL, "english")
    assert "buffer" in shown_words(db)


def test_a_trace_finds_its_duplicate(db):
    texts = [*tickets(60), f"Nothing starts.\n{TRACES[0]}", f"Nothing starts.\n{TRACES[4][:60]}"]
    create(db, texts, MANUAL, "english")
    query = "SELECT doc_id FROM textmine.similar_to('m', %s, 1)"
    assert scalar(db, query, f"Outage after lunch\n{TRACES[0]}") == "60"


def test_later_bug_reports_find_earlier_ones(db, corpus):
    rows = sorted(corpus("hadoop-bugs"), key=lambda row: row["published"])
    create(
        db, [row["body"] for row in rows], f"{MANUAL}, topics => 0, clusters => false", "english"
    )
    earlier, found = defaultdict(set), []
    for i, row in enumerate(rows):
        if same := earlier[row["labels"]]:
            query = "SELECT doc_id::int FROM textmine.similar_to('m', %s, 6) WHERE doc_id <> %s"
            found.append(same & set(column(db, query, row["body"], str(i))[:5]))
        same.add(i)
    assert len(found) == 66 and sum(map(bool, found)) >= 43


@pytest.mark.parametrize(
    ("language", "cases"),
    [
        (
            "english",
            {
                "refund not received": "refund,receiv,not receiv",
                "Refund hasn’t yet been RECEIVED": "refund,receiv,not receiv",
                "no, received; parcel is not here": "receiv,parcel,not parcel",
                "HTTP 500, status=404, error #42": "http,http 500,status,status 404,error,error 42",
                "Boeing 737; iOS 17.2; C++17": "boe,boe 737,io,io 17.2,c++,c++ 17",
                "rose 20%, due 12/03, call 5550123, of 7, ticket 17": "rose,due,call,ticket",
                "HTTP/1.1 500; Boeing 737-800; SQLSTATE 23505": (
                    "http,http 500,boe,boe 737,sqlstate,sqlstate 23505"
                ),
                "not only fast, paid 2021-09-08": "fast,paid",
                "site is up, mail has been down": "site,site up,mail,mail down",
            },
        ),
        (
            "german",
            {"Drucker geht nicht.": "druck,not druck", "keine Rechnung": "rechnung,not rechnung"},
        ),
        ("portuguese", {"no carro nao chegou": "carr,cheg,not cheg"}),
        ("chinese", {"没有收到退款": "收到,not 收到,退款"}),
        ("japanese", {"印刷できません": "印刷,not 印刷"}),
    ],
)
def test_compounds(db, language, cases):
    assert_terms(db, cases, language=language)


def test_opposites_differ_and_labels_show_it(db):
    pairs = ["refund received", "refund not received", "checkout HTTP 500", "checkout HTTP 200"]
    pairs += ["database is up", "database is down"]
    create(db, pairs * 30, f"{MANUAL}, threshold => 0.9", "english")
    assert set(column(db, "SELECT label FROM m.clusters")) == {
        *("received, refund", "not received, refund"),
        *("checkout, http 500", "checkout, http 200"),
        *("database is up", "database is down"),
    }
    assert column(db, "SELECT doc_count FROM m.topics") == [30] * 6
    query = "SELECT min(doc_id::int %% 6) FROM textmine.similar_to('m', %s, 30)"
    assert [scalar(db, query, text) for text in pairs] == list(range(6))


def test_a_number_weighs_no_more_than_its_word(db):
    create(db, [f"disk full on node {i}" for i in range(50)] + tickets(50), MANUAL, "english")
    insert_rows(db, [(100, "disk full on node 999")])
    db.execute("CALL textmine.update_model('m')")
    query = "SELECT value FROM csr_cells(textmine.model_matrix('m')) WHERE doc_id IN (0, 100)"
    assert column(db, query) == pytest.approx([0.5] * 8)


def test_stop_phrases(db):
    cases = {
        "Customer services were slow. The service light is on": "slow,servic,light",
        "I told a customer. Service is slow": "told,custom,servic,slow",
        "Out of\noffice: the office of Acme, Inc. and Acme": "offic,acm",
        "error 404, error 500, the US": "error,error 500",
    }
    stop_words = '{"customer service","out of office","Acme, Inc.","error 404",us}'
    assert_terms(db, cases, f", stop_words => '{stop_words}'")


def test_stop_words_of_other_languages(db):
    cases = {
        "Der Drucker ist kaputt und wir können nicht drucken": "drucker,kaputt,drucken",
        "Die Rechnung ist falsch": "rechnung,falsch",
        "The printer is broken. La impresora está rota y no hay papel para todos.": (
            "printer,broken,impresora,rota,papel"
        ),
        "Принтер не работает": "принтер,работает",
        "我们的发票": "发票",
        "A man may die in the war, with a hat in the den": "man,die,war,hat,den",
        "Dell laptop": "dell,laptop",
        "Las Vegas car sale": "las,vega,car,sale",
    }
    assert_terms(db, cases)


TITLES = {
    "spanish": "Factura duplicada|Facturas pendientes|Pedido retrasado|Cambio de clave|"
    "Reembolso pendiente|Impresora rota",
    "german": "Rechnung fehlt|Lieferung verspätet|Passwort vergessen|Drucker defekt|"
    "Kündigung bestätigen|Falsche Abbuchung",
    "french": "Commande annulée|Livraison retardée|Remboursement refusé|Compte bloqué|"
    "Imprimante défectueuse|Problème réseau",
    "italian": "Fattura errata|Ordine annullato|Spedizione bloccata|Rimborso richiesto|"
    "Stampante guasta|Pagamento rifiutato",
    "russian": "Ошибка оплаты|Возврат денег|Сломался принтер|Забыл пароль|Задержка доставки",
    "ukrainian": "Помилка оплати|Повернення коштів|Зміна пароля|Відсутній рахунок",
    "greek": "Λάθος τιμολόγιο|Καθυστέρηση παραγγελίας|Αλλαγή κωδικού",
    "korean": "배송 지연|환불 요청|비밀번호 변경",
    "english": "Duplicate invoice|Delayed order|Password reset|Printer broken|VPN outage",
}


def languages(db):
    return scalar(db, "SELECT language FROM textmine.models").split(", ")


@pytest.mark.parametrize("names", [*TITLES, "spanish english", "german russian"])
def test_titles_get_their_language_from_their_letters(db, names):
    titles = [(title, name) for name in names.split() for title in TITLES[name].split("|")]
    create(db, [title for title, _ in titles] * 10, MANUAL, "auto")
    assert sorted(languages(db)) == sorted(names.split())


def test_a_title_among_prose_is_read_in_its_own_language(db):
    german = ["Die Rechnung ist falsch und ich bitte um eine Korrektur"] * 30
    titles = ["Rechnungen fehlen", "Printers missing"]
    create(db, titles + tickets(60) + german, MANUAL, "auto")
    found = terms_by_document(db)
    assert [found[0], found[1]] == [{"rechnung", "fehl"}, {"printer", "miss"}]


@pytest.mark.parametrize(("word", "every"), [("error", 100), ("fault", 3)])
def test_rare_codes_do_not_turn_common_ones_into_ids(db, word, every):
    create = f"""CREATE TABLE docs AS
                 SELECT i AS id, 'Setup failed with {word} '
                                 || CASE i % {every} WHEN 0 THEN 603 ELSE i END
                                 || repeat(' ', i) AS body
                 FROM generate_series(1, 300) i"""
    db.execute(create)
    db.execute("CALL textmine.create_model('m', 'docs', 'body', 'id', maintenance => 'manual')")
    copies = "SELECT doc_id FROM m.similar_documents(300, 1000) WHERE similarity = 1"
    assert db.execute(copies).fetchall() == [(key,) for key in range(every, 300, every)]


SOME_WORD = "translate(i::text, '0123456789', 'bcdfghjklm')"


def terms_after_a_build_and_an_update(db, body, options=""):
    db.execute("CREATE TABLE docs (id int PRIMARY KEY, body text)")
    db.execute(f"INSERT INTO docs SELECT i, {body} FROM generate_series(101, 500) i")
    db.execute(f"CALL textmine.create_model('m', 'docs', 'body', maintenance => 'manual'{options})")
    db.execute(f"INSERT INTO docs SELECT i, {body} FROM generate_series(501, 502) i")
    db.execute("CALL textmine.update_model('m')")
    return column(db, "SELECT term FROM csr_terms(textmine.model_matrix('m'))")


@pytest.mark.parametrize(
    "body, is_id",
    [
        ("'Disk full on host SRV-' || i || ' in rack r' || i % 2", True),
        ("'The pool of SRV-' || i || '''s disk is full in rack r' || i % 2", True),
        ("'Disk full in rack r1 today\n```\nmount srv' || i || '\n```'", True),
        ("'Disk full on host SRV-' || 100 + i % 31 || ' in rack r' || i % 2", False),
        ("'Disk full with error SRV-' || i || ' in rack r' || i % 2", False),
        ("'SRV-' || i || ' r' || i % 2", False),
        (f"{SOME_WORD} || 'y is like SRV-' || i || ' r1'", False),
    ],
    ids=["ever new", "clitic", "in code", "recurring", "status", "no words", "no template"],
)
def test_a_template_s_ever_new_names_with_digits_are_ids(db, body, is_id):
    terms = terms_after_a_build_and_an_update(db, body)
    assert "r1" in terms
    assert any(term.startswith("srv") for term in terms) != is_id


def test_a_learned_shape_holds_in_turkish(db):
    body = "'Disk sunucusu SIP-' || i || ' bugün tamamen dolu'"
    terms = terms_after_a_build_and_an_update(db, body, ", language => 'turkish'")
    assert "disk" in terms
    assert not any(character.isdigit() for term in terms for character in term)


@pytest.mark.parametrize(
    "line, name, uses",
    [
        ("'Your parcel A' || 1000000 + i || ' has been shipped today'", "a320", 2),
        ("'Your parcel A' || i || ' has been shipped today'", "a4", 2),
        ("'Heap usage is now ' || i || 'G on this node'", "5g", 2),
        ("'The scanner found KB' || i || ' in the base image'", "kb4099", 2),
        ("'The parser met ORA-00' || i || ' in the nightly job'", "ora-00942", 40),
    ],
    ids=["ids anyway", "short name", "short measure", "public code", "recurs in prose"],
)
def test_a_template_does_not_take_names_from_other_texts(db, line, name, uses):
    body = f"CASE WHEN i <= 100 + {uses} THEN {SOME_WORD} || 'y asks about {name}' ELSE {line} END"
    assert name in terms_after_a_build_and_an_update(db, body)


def test_a_word_with_ever_new_numbers_introduces_ids(db):
    db.execute("CREATE TABLE docs (id int PRIMARY KEY, body text)")
    add = """INSERT INTO docs SELECT i, format('Lease %%s expired with error %%s', i, 401 + i %% 2)
             FROM generate_series(%s::int, %s) i"""
    db.execute(add, [1, 300])
    db.execute("CALL textmine.create_model('m', 'docs', 'body', maintenance => 'manual')")
    db.execute(add, [301, 302])
    db.execute("CALL textmine.update_model('m')")
    copies = "SELECT count(*) FROM m.similar_documents(302, 1000) WHERE similarity = 1"
    assert db.execute(copies).fetchall() == [(150,)]
    db.execute("CALL textmine.alter_model('m', strip => '{}')")
    assert db.execute(copies).fetchall() == [(0,)]
