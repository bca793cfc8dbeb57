"""The characters and addresses that the guard leaves alone, such as those of GMs and testers."""

from typing import Literal, NamedTuple

from m2sim.errors import UserError
from m2sim.language import Text
from m2sim.storage.database import Database

ExemptionKind = Literal["character", "address"]

MAX_EXEMPTIONS = 1000

_TOO_MANY = Text(
    "there are {most:,} exemptions already. End some.", "已有 {most:,} 条豁免，请先取消一些。"
)


class Exemption(NamedTuple):
    id: int | None  # None until it is stored
    kind: ExemptionKind
    value: str
    reason: str
    by: str
    date: str

    def __str__(self) -> str:
        return f"{self.id}: {self.kind} {self.value}" + (self.reason and f" ({self.reason})")


def read_exemptions(database: Database) -> list[Exemption]:
    """Newest first."""
    return list(map(Exemption._make, database.read("SELECT * FROM exemptions ORDER BY id DESC")))


def add_exemption(database: Database, exemption: Exemption) -> Exemption:
    with database.transaction() as sql:
        if sql.execute("SELECT count(*) FROM exemptions").fetchone()[0] >= MAX_EXEMPTIONS:
            raise UserError(_TOO_MANY.cause(most=MAX_EXEMPTIONS))
        added = sql.execute("INSERT INTO exemptions VALUES (?, ?, ?, ?, ?, ?)", exemption)
        return exemption._replace(id=added.lastrowid)


def delete_exemption(database: Database, exemption: Exemption) -> None:
    with database.transaction() as sql:
        sql.execute("DELETE FROM exemptions WHERE id = ?", [exemption.id])
