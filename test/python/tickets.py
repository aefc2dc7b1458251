"""Made-up support tickets with known themes, for the cookbook and the dashboard."""

import random
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

THEMES = {
    "refund": "invoice charge card payment receipt billing tax price discount bank credit amount",
    "parcel": "courier delivery address tracking warehouse box package depot driver van door label",
    "password": "passcode login account reset email token locked username signin verify code lock",
    "crash": "screen freeze update phone tablet battery restart install version button menu app",
    "export": "report spreadsheet column chart filter download format row pivot sheet csv graph",
    "printer": "paper toner tray jam ink cartridge scanner duplex page margin spool queue",
}
DAYS = 35
# The themes of a day's tickets. In the last week there are two more about crashes.
EVERY_DAY = [*THEMES, "refund"]
ENTERPRISE, CONSUMERS = range(1, 6), range(6, 21)


class Ticket(NamedTuple):
    id: int
    tenant_id: int
    customer_id: int
    body: str
    created_at: datetime
    theme: str


def make_tickets() -> list[Ticket]:
    """Only enterprises write about exports. Tenant 2 has all tickets about printers."""
    rng = random.Random(1)
    now = datetime.now(UTC)
    tickets: list[Ticket] = []
    for age in reversed(range(DAYS)):
        for theme in EVERY_DAY + ["crash"] * (2 if age < 7 else 0):
            words = [theme, theme, *rng.sample(THEMES[theme].split(), 5)]
            rng.shuffle(words)
            customer = rng.choice(ENTERPRISE if theme == "export" else [*ENTERPRISE, *CONSUMERS])
            tenant = 2 if theme == "printer" else 1
            time = now - timedelta(days=age)
            tickets.append(Ticket(len(tickets) + 1, tenant, customer, " ".join(words), time, theme))
    return tickets


TICKETS = make_tickets()
THEME_OF = {ticket.id: ticket.theme for ticket in TICKETS}


def theme_named(label: str) -> str:
    """The one theme whose words a label has."""
    words = set(label.replace(",", " ").split())
    (theme,) = (name for name, others in THEMES.items() if words & {name, *others.split()})
    return theme
