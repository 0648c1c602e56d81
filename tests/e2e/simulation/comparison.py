"""How rows are compared. Each function gives the faults that it finds, as lines of text."""
import calendar
import math
import time
from collections import Counter

SHOWN = 3
FIGURES = ("_accuracy", "_confidence", "_completeness", "_amount")
RANDOM_ERRORS = ("_confidence", "_overlap", "_lasting")
ROUNDING = 1e-9  # Readings that come out of order are summed in another order.


def identity(row, template):
    ts = row["ts"]
    seconds = ts if isinstance(ts, int) else calendar.timegm(time.strptime(ts, "%Y-%m-%dT%H:%M:%SZ"))
    return (seconds, *(row.get(key) or "" for key in template.keys))


def by_identity(rows, template):
    return {identity(row, template): row for row in rows}


def some(kind, examples):
    return [f"{kind} ({len(examples)})", *(f"    {text}" for text in examples[:SHOWN])] if examples else []


def doubles(rows, template):
    counts = Counter(identity(row, template) for row in rows)
    return some("rows that came twice", [row for row in rows if counts[identity(row, template)] > 1])


def plain_faults(rows, template):
    return doubles(rows, template) + some("revisions that nobody asked for", [row for row in rows if "revision" in row])


def as_at_hub(rows, template, form):
    """A hub shows each value with its four figures. The other quality columns are for its own windows."""
    names = [name + figure for name in template.values for figure in ("", *FIGURES)]
    shown = {key: {name: row[name] for name in ("ts", *template.keys, *names, *template.flags)}
             for key, row in rows.items()}
    if form in ("line", "http"):  # Line protocol has no null, and a field that is absent has no completeness.
        for row in shown.values():
            row.update({name + "_completeness": None for name in template.values if row[name] is None})
    return shown


def is_same(one, other):
    if isinstance(one, (int, float)) and isinstance(other, (int, float)):
        return math.isclose(one, other, rel_tol=ROUNDING, abs_tol=ROUNDING)
    return one == other


def inexact_columns(row, wanted, template, has_noise):
    """A bar is learned if the noise is, or if it has to cover what the signal did between the readings."""
    is_whole = all(wanted[name + "_completeness"] == 1 for name in template.values)
    learned = () if has_noise and is_whole and not template.guesses_motion else RANDOM_ERRORS
    # A median learns which part of its bar recurs in every window.
    learned += ("_lasting",) * ("median" in template.text)
    return [name for name in wanted if name not in ("ts", "timeliness") and not name.endswith(learned)
            and not is_same(row.get(name), wanted[name])]


def columns_beyond_bar(row, wanted, template):
    def is_within(name):
        if row.get(name) is None or wanted[name] is None:
            return row.get(name) == wanted[name]
        confidence = wanted[name + "_confidence"]
        return confidence is None or abs(row[name] - wanted[name]) <= wanted[name + "_accuracy"] + confidence
    return [name for name in template.values if not is_within(name)]


def differences(rows, expected, template, scenario):
    """Both are by identity. Only rows before the horizon are sure to have been closed."""
    missing, extra, unlike = [], [], []
    closed = sorted(key for key in {*rows, *expected} if key[0] < scenario.horizon)
    for key in closed:
        row, wanted = rows.get(key), expected.get(key)
        if row is None or wanted is None:
            (extra if row else missing).append(row or wanted)
            continue
        names = (columns_beyond_bar(row, wanted, template) if template.learns
                 else inexact_columns(row, wanted, template, scenario.has_noise))
        if names:
            unlike.append(f"{wanted['ts']} {' '.join(key[1:])}: "
                          + ", ".join(f"{name} is {row.get(name)}, not {wanted[name]}" for name in names))
    if template.learns and len(missing + extra + unlike) <= 0.01 * len(closed):
        return []
    return some("missing rows", missing) + some("extra rows", extra) + some(f"unlike rows of {len(closed)}", unlike)


class Ledger:
    """What the rows of a sink with `revisions: true` come to."""

    def __init__(self, rows, template):
        self.standing, self.withdrawn, self.blanked = {}, 0, 0
        self.unerased = set()  # The identities and columns whose old values a store that overwrites still has.
        numbers, misnumbered = {}, []
        for row in rows:
            key, number = identity(row, template), row.get("revision", 0)
            if number <= numbers.get(key, -1) or ("withdrawn" in row) != (number > 0):
                misnumbered.append(row)
            numbers[key] = number
            before = self.standing.pop(key, {})
            gone = [name for name in template.values + template.flags
                    if before.get(name) is not None and row[name] is None]
            self.unerased.update((key, name) for name in gone)
            if row.get("withdrawn"):
                self.withdrawn += 1
            else:
                self.blanked += bool(gone)
                self.standing[key] = row
        self.withdrawn_now = set(numbers) - set(self.standing)
        self.faults = some("revisions that do not count up", misnumbered)

    def erase_in(self, points, expected, template):
        """Gives a store's points without what it was told to erase, and could not."""
        points = {key: dict(point) for key, point in points.items() if key not in self.withdrawn_now}
        for key, point in points.items():
            for name in template.values + template.flags:
                if (key, name) in self.unerased and self.standing[key][name] is None:
                    point[name] = None
            # Nor can the figures of a value be erased, such as a confidence that has lost its bound.
            for name, figure in expected.get(key, {}).items():
                if figure is None and name not in template.values and "revision" in self.standing.get(key, {}):
                    point[name] = None
        return points
