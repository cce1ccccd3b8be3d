"""Tables of error rates, and the report of a fine-tuning."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from isogloss.base.wording import counted
from isogloss.evaluation.error_rates import KINDS, UNITS, Scores, Tuned
from isogloss.report.methods import OPTIMISERS
from isogloss.report.tables import Table

RATES = ["Word error", "Substituted", "Deleted", "Inserted", "Character error"]


def error_tables(systems: Mapping[str, Scores]) -> Iterator[Table]:
    yield overview(systems)
    for name, scores in systems.items():
        for column, parts in scores["by"].items():
            rows = [
                [value or "(none)", f"{part['clips']:,}", *_rates(part), _confusions(part, 4)]
                for value, part in parts.items()
            ]
            yield Table(
                f"{name} by {column}", [f"{column} ({name})", "Clips", *RATES, "Confusions"], rows
            )
    rows = [[name, _confusions(scores, 10)] for name, scores in systems.items()]
    yield Table("Confusions", ["Recogniser", "Commonest confusions of letters"], rows)
    if noise := next(iter(systems.values()))["noise"]:
        rows = [[name, *(f"{at['words']:.1%}" for at in s["noise"])] for name, s in systems.items()]
        yield Table("Noise", ["Word error in noise", *(f"{at['snr_db']} dB" for at in noise)], rows)


def overview(systems: Mapping[str, Scores]) -> Table:
    sized = all("megabytes" in scores for scores in systems.values())
    rows = [
        [
            name,
            *_rates(scores),
            f"{scores['latency']['median_s']:.2f} s",
            f"{scores['latency']['real_time_factor']:.3f}",
            *([f"{scores['megabytes']:,.0f}"] if sized else []),
        ]
        for name, scores in systems.items()
    ]
    header = ["Recogniser", *RATES, "A clip takes", "Real-time factor", *["MB"] * sized]
    return Table("Errors", header, rows)


def comparison_line(comparison: Scores) -> str:
    a, b, better = comparison["a"], comparison["b"], comparison["better"]
    result = f"{better} is better" if better else "no clear difference"
    ends = " to ".join(f"{100 * end:+.1f}" for end in comparison["interval"] or ()) or "unknown"
    return (
        f"{b} against {a}: {100 * comparison['difference']:+.1f} points of word error (95% "
        f"interval {ends}, p = {comparison['p_adjusted']:.3f}); {result}."
    )


def render_tuning(tuned: Tuned) -> str:
    from isogloss.report import charts
    from isogloss.report.drawing import svg
    from isogloss.report.layout import Chart, Section, render

    training, note = tuned.training, "The model is kept as it was at its lowest held-out loss."
    figures = [Chart("Loss", note, svg(charts.losses, [tuned.epochs]))] if tuned.epochs else []
    rates = "; ".join(f"{s['words']['error_rate']:.1%} {name}" for name, s in tuned.systems.items())
    return render(
        Path(tuned.recogniser).name,
        f"Fine-tuned by isogloss on {counted(tuned.clips, 'clip')}.",
        [f"Word error: {rates}."],
        f"Measured on {counted(tuned.test_speakers, 'speaker')} whom training never heard.",
        tuned.findings,
        [Section("Before and after", None, figures, list(error_tables(tuned.systems)))],
        f"{tuned.recogniser} was trained with {OPTIMISERS[training.optimiser]} at a "
        f"{training.schedule} rate of {training.learning_rate:g}, in batches of "
        f"{training.batch * training.accumulate}, for {counted(len(tuned.epochs), 'epoch')}. "
        "Intervals are from resampling speakers, and times are on one core.",
    )


def _rates(scores: Scores) -> list[str]:
    def rate(unit: Scores) -> str:
        ends = " to ".join(f"{100 * max(end, 0):.1f}" for end in unit["interval"] or ())
        return f"{unit['error_rate']:.1%}" + (f" ({ends})" if ends else "")

    words, characters = (scores[unit] for unit in UNITS)
    return [rate(words), *(f"{words[kind]:,}" for kind in KINDS.values()), rate(characters)]


def _confusions(scores: Scores, most: int) -> str:
    pairs = scores["characters"]["confusions"][:most]
    return ", ".join(f"{pair['said']}>{pair['written']} {pair['count']}" for pair in pairs)
