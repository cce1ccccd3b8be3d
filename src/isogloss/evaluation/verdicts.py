"""Says in plain words what the scores mean."""

from isogloss.base.errors import Finding
from isogloss.corpus.corpus import COORDINATES
from isogloss.evaluation.bootstrap import FEWEST_GROUPS
from isogloss.evaluation.scores import Scores
from isogloss.model.card import TargetCard

# The kinds of finding that put a score in doubt.
UNDERMINING = {
    "below-majority",
    "confounded-column",
    "duplicate-audio",
    "no-better-than-chance",
    "no-speakers",
    "one-speaker-label",
    "random-split",
    "recording-conditions",
    "shared-sites",
    "shared-voices",
    "similar-labels",
    "swapped-coordinates",
    "test-only-label",
    "too-few-groups",
    "unlearnable-label",
    "unreadable",
}


def kilometres(km: float) -> str:
    return f"{km:,.0f} km" if abs(km) >= 100 else f"{km:.1f} km"


def verdict(target: str, levels: Scores, first: str = "accuracy") -> str:
    clip, speaker = levels["clip"], levels["speaker"]
    if target == COORDINATES:
        ends = speaker["intervals"]["mean_km"]
        interval = f" (95% interval {kilometres(ends[0])} to {kilometres(ends[1])})" if ends else ""
        return (
            f"The model places a speaker {kilometres(speaker['mean_km'])} from home on "
            f"average{interval}. {_against(speaker, 'That is', 'the centre')}, which misses by "
            f"{kilometres(speaker['baseline_km'])}. Its 90% regions hold "
            f"{speaker['coverage']:.0%} of the speakers."
        )
    ends = clip["intervals"]["accuracy"]
    interval = f" (95% interval {ends[0]:.1%} to {ends[1]:.1%})" if ends else ""
    baseline = _against(clip, "For clips, that is", f"'{clip['baseline_label']}'")
    lead = f"The weighted F1 is {clip[first]:.3f}. " if first == "weighted_f1" else ""
    return (
        f"{lead}The model names the {target} of {clip['accuracy']:.1%} of the clips{interval}, "
        f"and of {speaker['accuracy']:.1%} of the speakers. {baseline}, which "
        f"gets {clip['baseline_accuracy']:.1%}."
    )


def _against(scores: Scores, lead: str, baseline: str) -> str:
    if _are_too_few(scores):
        lead = "The test speakers or sites are too few to tell whether that is"
        return f"{lead} better than always answering {baseline}"
    better = "better" if scores["beats_baseline"] else "not clearly better"
    return f"{lead} {better} than always answering {baseline}"


def _are_too_few(scores: Scores) -> bool:
    return bool(scores.get("groups", FEWEST_GROUPS) < FEWEST_GROUPS)


def held_out_verdict(target: str, card: TargetCard) -> str:
    score = card.held_out
    if target == COORDINATES:
        result = (
            f"a mean error of {kilometres(score['mean_km'])} (the centre: "
            f"{kilometres(score['baseline_km'])})"
        )
    else:
        result = (
            f"{score['accuracy']:.1%} of the speakers right (the majority: "
            f"{score['baseline_accuracy']:.1%})"
        )
    return f"{target}, on held-out {card.split}s: {result}."


def comparison_verdict(comparison: Scores) -> str:
    a, b, better = comparison["a"], comparison["b"], comparison["better"]
    show = kilometres if comparison["target"] == COORDINATES else "{:.3f}".format
    ends = " to ".join(map(show, comparison["interval"] or ())) or "unknown"
    result = (
        f"{better} is better than {a if better == b else b}"
        if better
        else f"no clear difference between {a} and {b}"
    )
    return " ".join(
        [
            f"{comparison['target']}: {result}. {a} scores {show(comparison['scores'][0])} and "
            f"{b} {show(comparison['scores'][1])}; the difference is "
            f"{show(comparison['difference'])} (95% interval {ends}, p = "
            f"{comparison['p_adjusted']:.3f}, on {comparison['clips']:,} shared clips in "
            f"{comparison['groups']:,} groups).",
            *comparison["caveats"],
        ]
    )


def score_findings(targets: Scores) -> list[Finding]:
    findings = []
    for target, levels in targets.items():
        clip, speaker = levels["clip"], levels["speaker"]
        if _are_too_few(clip):
            message = (
                f"For `{target}`, {clip['groups']} test speakers or sites are too few to tell a "
                f"score from chance. Test at least {FEWEST_GROUPS}."
            )
            findings.append(Finding("too-few-groups", message))
        elif target == COORDINATES:
            if not speaker["beats_baseline"]:
                message = (
                    "The map is no better than chance: always answering the centre does as well, "
                    "within sampling error. More sites or more speech may help."
                )
                findings.append(Finding("no-better-than-chance", message))
        elif not clip["beats_chance"]:
            message = (
                f"The score for `{target}` is no better than chance, within sampling error. "
                "More speakers may help, if the label can be heard at all."
            )
            findings.append(Finding("no-better-than-chance", message))
        elif not clip["beats_baseline"]:
            message = (
                f"The model hears `{target}` ({clip['balanced_accuracy']:.0%} balanced accuracy), "
                f"but is not clearly right more often than '{clip['baseline_label']}' always is. "
                "Add speakers or, if the classes are unequal, give `predict` a --prior."
            )
            findings.append(Finding("below-majority", message))
    return findings


def random_split_findings(random: Scores, honest: Scores) -> list[Finding]:
    findings = []
    for target in random:
        clips = random[target]["clip"], honest[target]["clip"]
        if target == COORDINATES:
            first, second = (kilometres(scores["mean_km"]) for scores in clips)
            gap = kilometres(abs(clips[1]["mean_km"] - clips[0]["mean_km"]))
        else:
            first, second = (f"{scores['accuracy']:.1%}" for scores in clips)
            gap = f"{100 * (clips[0]['accuracy'] - clips[1]['accuracy']):.1f} points"
        message = (
            f"A random split lets the model recognise voices. For `{target}` it gives {first}, "
            f"against {second} with speakers held out: a gap of {gap}. Report the second."
        )
        findings.append(Finding("random-split", message))
    return findings
