"""The results tables of docs/lab.md, from a report of the lab.

m2sim lab --hours 200 --jobs 2 --json | python -m benchmarks.lab_tables
m2sim lab --guard --hours 500 --jobs 2 --json | python -m benchmarks.lab_tables
"""

import json
import sys

COLUMNS = {"profile": ("lan", "mobile", "worst"), "mode": ("report", "pace", "kick")}


def print_table(headings, rows):
    print("|", " | ".join(headings), "|")
    print("|---|" + "--:|" * (len(headings) - 1))
    for row in rows:
        print("|", " | ".join(map(str, row)), "|")
    print()


def catch_times(row):
    if not row["caught"]:
        return "never" if row["cheaters"] else ""
    share = f" ({row['caught'] / row['cheaters']:.0%})" if row["caught"] < row["cheaters"] else ""
    return f"{row['median_catch_s']:g}/{row['longest_catch_s']:g}{share}"


def main():
    report = json.load(sys.stdin)
    heading = report["rows_by"]  # profiles at M2, and modes at the guard
    rows = {(row[heading], row["behaviour"]): row for row in report.pop("rows")}
    groups = list(dict.fromkeys(group for group, _ in rows))
    honest = list(dict.fromkeys(row["behaviour"] for row in rows.values() if row["honest"]))
    cheats = list(report.pop("cheats"))
    print(
        report, f"\nCheaters in each {heading}:", max(it["cheaters"] for it in rows.values()), "\n"
    )

    def honest_line(group):
        own = [rows[group, behaviour] for behaviour in honest]
        hours, kicks = (sum(row[key] for row in own) for key in ("player_hours", "kicks"))
        return f"`{group}`", round(hours), kicks, *(round(row["rollbacks_per_1000"]) for row in own)

    rollbacks = f"Rollbacks per 1,000: `{honest[0]}`", *(f"`{name}`" for name in honest[1:])
    headings = heading.title(), "Player-hours", "Honest kicks", *rollbacks
    print_table(headings, map(honest_line, groups))

    def cheat_line(cheat):
        gained = max(rows[group, cheat]["steps_gained"] for group in groups if group != "report")
        return f"`{cheat}`", *(catch_times(rows[group, cheat]) for group in columns), gained

    columns = [group for group in COLUMNS[heading] if group in groups]
    headings = "Cheat", *(f"`{group}`" for group in columns), "Steps gained, when paced"
    print_table(headings, map(cheat_line, cheats))


if __name__ == "__main__":
    main()
