"""Reads every head's answer from an embedding, or says that the speech is unfamiliar."""

from collections.abc import Mapping

from isogloss.base.wording import listing
from isogloss.embedding.embedder import Embedding
from isogloss.heads.familiarity import familiarity
from isogloss.heads.head import Head, Label, LabelHead
from isogloss.heads.places import Place, PlaceHead
from isogloss.model.prediction import Prediction, PredictOptions


def answer(
    heads: Mapping[str, Head], embedding: Embedding, stranger: float, options: PredictOptions
) -> Prediction:
    """`stranger` is the share of known speech that is further from its language than this."""
    answers: dict[str, Label | Place | None] = dict.fromkeys(heads)
    labels = {target: head for target, head in heads.items() if isinstance(head, LabelHead)}
    typical, caveats = list[float](), []
    for target, head in labels.items():
        prior = options.priors.get(target, 1.0)
        label, share, is_mixed = head.answer(embedding, prior, options.min_confidence)
        answers[target] = label
        typical += [] if head.failed else [share]
        if is_mixed and not head.failed:
            caveats.append(
                f"Its parts disagree on the {target}, between "
                f"{' and '.join(list(label.probabilities)[:2])}. If several people speak, "
                "`predict --each-voice` answers for each."
            )
    degree = familiarity(stranger, typical[0] if typical else 1.0)
    if degree < options.min_familiarity:
        names = listing(next(iter(heads.values())).names)
        return Prediction(
            None,
            "unfamiliar",
            embedding.seconds,
            dict.fromkeys(heads),
            message=f"it is unlike the speech that the model learned from: {names}.",
            known={target: head.classes for target, head in labels.items()},
            familiarity=degree,
        )
    for target, other in heads.items():
        if isinstance(other, PlaceHead):
            answers[target] = other.answer(embedding)
        if other.failed:
            caveats.append(
                f"On held-out speakers, this model did not clearly beat chance at `{target}`, so "
                "that answer says nothing about this speaker."
            )
    return Prediction(None, "ok", embedding.seconds, answers, familiarity=degree, caveats=caveats)
