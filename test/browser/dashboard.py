"""`make test-dashboard`: imports bundles into a real Superset and opens them in Chromium.

Each chart must be drawn, from as many rows as the query that the other tests and the benchmark
take for Superset's. The pictures are left in build/.
"""

import json
import shutil
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from bench.charts import chart_queries
from dashboard.__main__ import main as generate
from dashboard.reader import grant_reader
from dashboard.server.app import USER, running_superset
from demo import database
from demo.corpus import Corpus, Document
from tickets import TICKETS

MODELS = {
    """Bob's "Tickets" :all 100%""": ", time_column => 'written_at'",
    "no_times": "",
    "no_topics": ", topics => 0",
    "no_clusters": ", clusters => false, time_column => 'written_at'",
}
PATIENCE_MS = 180_000
BUNDLE = Path("build/browser-dashboard.zip")


class Visitor:
    """A browser that has signed in, and that may reach Superset alone."""

    def __init__(self, playwright, superset):
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
        )
        self.url = superset.url
        self.page = browser.new_page(viewport={"width": 1500, "height": 1900})
        self.page.set_default_timeout(PATIENCE_MS)
        self.answers = {}
        self.page.on("requestfinished", self.keep_answer)
        self.page.goto(f"{self.url}/login/?next=/health")
        self.page.fill("#username", USER)
        self.page.fill("#password", superset.password)
        self.page.keyboard.press("Enter")
        self.page.wait_for_url(lambda url: "/login" not in url)

    def keep_answer(self, request):
        if "/api/v1/chart/data" in request.url:
            chart = json.loads(request.post_data)["form_data"].get("slice_id")
            if chart:
                self.answers[chart] = request.response()

    def wait_for_answers(self, count):
        for _ in range(PATIENCE_MS // 200):
            if len(self.answers) >= count:
                break
            self.page.wait_for_timeout(200)
        expect(self.page.locator(".dashboard-chart .loading")).to_have_count(0, timeout=PATIENCE_MS)
        self.page.wait_for_timeout(3000)  # for the animations

    def choose_topic(self, label):
        self.page.get_by_role("combobox").first.click()
        self.page.locator(".ant-select-item-option", has_text=label).click()
        self.page.keyboard.press("Escape")
        self.page.get_by_role("button", name="Apply").click()

    def check(self, queries, picture):
        self.wait_for_answers(len(queries))
        self.page.screenshot(path=f"build/{picture}.png")
        seen = set()
        for chart, response in self.answers.items():
            about = self.page.request.get(f"{self.url}/api/v1/chart/{chart}").json()["result"]
            title = about["slice_name"]
            assert response.ok, (title, response.text())
            rows = response.json()["result"][0]["sql_rowcount"]
            (expected,) = database.query(f"SELECT count(*) FROM ({queries[title]}) chart")
            assert rows == expected["count"] > 0, (title, rows, expected)
            drawn = self.page.locator(f"#chart-id-{chart} :is(canvas, svg text, td, .header-line)")
            expect(drawn.first).to_be_visible()
            seen.add(title)
        assert seen == queries.keys()
        self.answers.clear()


def main():
    database.load(Corpus([Document(t.id, t.body, t.created_at) for t in TICKETS]))
    with running_superset(0) as superset, sync_playwright() as playwright:
        visitor = Visitor(playwright, superset)
        for number, (model, options) in enumerate(MODELS.items()):
            create = f"CALL textmine.create_model(:'model', 'docs', 'body'{options})"
            database.execute(f"SET client_min_messages = warning; {create}", model=model)
            uri = grant_reader(model, "docs")
            # The last import must replace the second, and not clash with another database's.
            for suffix, column in (("&application_name=other", "id"), ("", "id"), ("", "body")):
                examples = ["--source=docs", f"--text-column={column}"]
                generate([model, uri + suffix, *examples, f"--output={BUNDLE}"])
                address = superset.add_dashboard(BUNDLE)
            visitor.page.goto(address)
            queries = chart_queries(BUNDLE)
            visitor.check(queries, f"dashboard-{number}")
            example = visitor.page.locator("table").last.locator("td").last.inner_text()
            assert example in {ticket.body for ticket in TICKETS}, example
            if number == 0:
                (rising,) = (sql for title, sql in queries.items() if "Rising" in title)
                label = database.query(rising)[0]["topic"]
                visitor.choose_topic(label)
                filtered = chart_queries(BUNDLE, label).items()
                visitor.check({t: q for t, q in filtered if q != queries[t]}, "dashboard-filtered")
            print(f"ok: {model}", flush=True)


if __name__ == "__main__":
    main()
