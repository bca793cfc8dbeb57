"""The results tables of docs/lab.md, from a report of the lab.

m2sim lab --hours 1005 --jobs 2 --json | python -m benchmarks.lab_tables
"""

import json
import sys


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
    return f"{row['median_catch_s']:g} / {row['longest_catch_s']:g}{share}"


def main():
    report = json.load(sys.stdin)
    rows = {(row["profile"], row["behaviour"]): row for row in report.pop("rows")}
    profiles = list(dict.fromkeys(profile for profile, _ in rows))
    cheats = list(report.pop("cheats"))
    print(report, "\nRounds on each profile:", max(row["cheaters"] for row in rows.values()), "\n")

    def honest_line(profile):
        both = [rows[profile, "stock"], rows[profile, "by_the_clock"]]
        hours, kicks = (sum(row[key] for row in both) for key in ("player_hours", "kicks"))
        rollbacks = (round(row["rollbacks_per_1000"]) for row in both)
        return f"`{profile}`", round(hours), kicks, *rollbacks

    rollbacks = "Rollbacks per 1,000: `stock`", "`by_the_clock`"
    print_table(("Profile", "Player-hours", "Honest kicks", *rollbacks), map(honest_line, profiles))

    def cheat_line(cheat, columns):
        own = [rows[profile, cheat] for profile in columns]
        return f"`{cheat}`", *map(catch_times, own), max(row["steps_gained"] for row in own)

    half = (len(profiles) + 1) // 2  # or the table would be too wide to read
    for columns in filter(None, (profiles[:half], profiles[half:])):
        headings = "Cheat", *(f"`{profile}`" for profile in columns), "Steps gained"
        print_table(headings, (cheat_line(cheat, columns) for cheat in cheats))


if __name__ == "__main__":
    main()
