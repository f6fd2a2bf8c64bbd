"""The results as Markdown."""

from collections.abc import Iterator
from statistics import median

from results import COPY, PICKS, Case, Results, Row, Score, in_order, is_ours, mean, total

MEASURES = ("ratio", "compress", "decompress")


def markdown(results: Results) -> str:
    return "\n\n".join(sections(results)) + "\n"


def sections(results: Results) -> Iterator[str]:
    yield (
        f"Measured on {' and '.join(sorted(results.devices))}. A cell is ratio · compress GB/s · "
        "decompress GB/s, and the best of each in a row is bold. † marks values a little out of "
        "bound, and ✗ a codec that failed or decoded wrong values. *Smallest* and *fastest* say "
        "which setting stands for each codec on each input."
    )
    if copy := copy_speed(results):
        yield f"A plain copy moves {copy:,.0f} GB/s, read plus written."
    bounds = results.bounds()
    for title, rels in (("Lossy fields", bounds), ("Lossless fields", [None])):
        means = {}
        for rel in rels:
            for name, pick in PICKS.items():
                rows = results.rows("field", rel, pick)
                row, n_shared = mean(rows)
                means[f"{bound_text(rel)}, {name} ({share(n_shared, len(rows))} fields)"] = row
        yield from section(title, "Mean", means)
    for rel in bounds[:1]:
        rows = results.rows("field", rel, PICKS["smallest"])
        title = f"Each field at {bound_text(rel)}, smallest setting"
        yield from section(title, "Field", {case.input: row for case, row in rows.items()})
        rows = results.rows("sweep", rel, PICKS["fastest"])
        title = f"Sizes of {', '.join({case.input for case in rows})}, fastest setting"
        sizes = {size_text(case.n_bytes): row for case, row in rows.items()}
        yield from section(title, "Size", sizes, with_copy=True)
    # Weights shrink so little that two decimals would hide the differences.
    yield from section("Weights", "Weights", weight_rows(results), n_decimals=3)
    yield from section("Tables", "Table", table_rows(results))
    if lines := list(losses(results)):
        yield "### Where a peer wins"
        yield table(["Cases", "Measure", "Lost", "From the widest gap"], lines)
    if results.faults:
        yield "### Failures"
        lines = [
            [codec, fault.splitlines()[0].replace("|", "/"), str(len(names)), few(names)]
            for (codec, fault), names in results.faults.items()
        ]
        yield table(["Codec", "Failure", "Trials", "Inputs"], lines)


def copy_speed(results: Results) -> float | None:
    """Read plus written, at the size that every input is grown to."""
    cases = (settings for case, settings in results.cases.items() if case.part != "sweep")
    speeds = [2 * score.compress for settings in cases for score in settings.get(COPY, [])]
    return median(speeds) if speeds else None


def weight_rows(results: Results) -> dict[str, Row]:
    picked = {name: results.rows("weights", None, pick) for name, pick in PICKS.items()}
    cases = (case for case in results.cases if case.part == "weights")
    return {f"{case.input}, {name}": rows[case] for case in cases for name, rows in picked.items()}


def table_rows(results: Results) -> dict[str, Row]:
    columns: dict[tuple[str, str], dict[Case, Row]] = {}
    for name, pick in PICKS.items():
        for case, row in results.rows("column", None, pick).items():
            columns.setdefault((case.input.split("/")[0], name), {})[case] = row
    totals = {}
    for (stem, name), rows in sorted(columns.items(), key=lambda item: item[0][0]):
        row, n_shared = total(rows)
        totals[f"{stem}, {name} ({share(n_shared, len(rows))} columns)"] = row
    return totals


def losses(results: Results) -> Iterator[list[str]]:
    """Holds the best of all our settings against the best of all the peers', measure by measure."""
    groups: dict[str, list[Case]] = {}
    for case in results.cases:
        fields = "Lossy fields" if case.rel else "Lossless fields"
        group = {"sweep": "Sizes", "column": "Columns", "weights": "Weights"}.get(case.part, fields)
        groups.setdefault(group, []).append(case)
    for group, cases in groups.items():
        for idx, measure in enumerate(MEASURES):
            gaps = []
            for case in cases:
                figures = [(s[idx], c) for c, all_ in results.cases[case].items() for s in all_]
                ours = max((figure for figure, codec in figures if is_ours(codec)), default=0)
                peers = [(f, codec) for f, codec in figures if not is_ours(codec) and codec != COPY]
                best, peer = max(peers, default=(0, ""))
                if best > ours:
                    gap = f"{peer} {best / ours:.2f}×" if ours else f"{peer}; we have no figure"
                    gaps.append((ours / best, f"{case_text(case)} ({gap})"))
            if gaps:
                each = "; ".join(text for _, text in sorted(gaps))
                yield [group, measure, f"{len(gaps)} of {len(cases)}", each]


def section(
    title: str, head: str, rows: dict[str, Row], with_copy: bool = False, n_decimals: int = 2
) -> Iterator[str]:
    codecs = in_order(codec for row in rows.values() for codec in row)
    if not codecs:
        return
    lines = []
    for name, row in rows.items():
        rivals = [score for codec in codecs if (score := row.get(codec))]
        lines.append(
            [name, *(cell(row[c], rivals, n_decimals) if c in row else "" for c in codecs)]
        )
        if with_copy:
            lines[-1].append(f"{2 * copy.compress:,.0f}" if (copy := row.get(COPY)) else "")
    yield f"### {title}"
    yield table([head, *codecs, *(["Copy"] if with_copy else [])], lines)


def cell(score: Score | None, rivals: list[Score], n_decimals: int) -> str:
    if not score:
        return "✗"
    texts = []
    for idx, form in enumerate((f",.{n_decimals}f", ",.0f", ",.0f")):
        text = format(score[idx], form)
        is_best = score[idx] == max(rival[idx] for rival in rivals)
        texts.append(f"**{text}**" if is_best else text)
    return " · ".join(texts) + ("" if score.is_within_bound else " †")


def table(head: list[str], lines: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(line)} |" for line in (head, ["---"] * len(head), *lines))


def share(part: int, whole: int) -> str:
    return f"{part} of {whole}" if part < whole else str(whole)


def few(names: list[str]) -> str:
    first, *others = dict.fromkeys(names)
    return f"{first} and {len(others)} more" if others else first


def case_text(case: Case) -> str:
    if case.part == "sweep":
        return size_text(case.n_bytes)
    return f"{case.input} at {bound_text(case.rel)}" if case.rel else case.input


def bound_text(rel: float | None) -> str:
    return f"{rel:g}" if rel else "Lossless"


def size_text(n_bytes: int) -> str:
    return f"{n_bytes / 2**30:g} GiB" if n_bytes >= 2**30 else f"{n_bytes / 2**20:g} MiB"
