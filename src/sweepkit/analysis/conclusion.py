"""What a sweep found, in sentences that the terminal, the JSON and the report share."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import median

from sweepkit.analysis import wording
from sweepkit.analysis.advice import advice
from sweepkit.analysis.effects import POINTS, Effect, effects
from sweepkit.analysis.ranking import LEVEL, Standing, Tier, measure, sign
from sweepkit.analysis.review import Review
from sweepkit.analysis.wording import listing, number, trial_numbers
from sweepkit.ledger.records import Trial
from sweepkit.phrases import counted

TROUBLES = {
    "still_improving": "Still improving at the last epoch",
    "not_learning": "No better than the baseline",
    "diverged": "Diverged",
    "failed": "Failed",
    "invalid": "Invalid",
}


@dataclass(frozen=True)
class Conclusion:
    headline: str
    scores: list[str]
    """The winner's, and how sure its lead is."""
    curves: list[str]
    effects: list[Effect]
    findings: list[str]
    """One sentence for each of the effects."""
    advice: list[str]


def conclude(review: Review) -> Conclusion:
    found = effects(review)
    winner = review.winner
    scores = [*_scores(review, winner), _ties(review, winner), _front(review)] if winner else []
    return Conclusion(
        _headline(review),
        [sentence for sentence in scores if sentence],
        _curves(review),
        found,
        [_finding(review, effect) for effect in found],
        advice(review, found),
    )


def _headline(review: Review) -> str:
    winner, done = review.winner, review.sweep.state in ("complete", "failed", "cancelled")
    if winner is None:
        return "No trial completed." if done else "No trial has finished yet."
    title = "Winner" if review.sweep.best is not None or review.sweep.state == "complete" else "Best so far"
    described = wording.describe(winner)
    return f"{title}: trial {winner.number}" + (f" ({described})" if described else "")


def _scores(review: Review, winner: Trial) -> list[str]:
    sweep, standing = review.sweep, review.standing(winner)
    line = f"{sweep.objective} {number(winner.value)}"
    if len(winner.history) > 1:
        line += f" at epoch {winner.best_epoch} of {winner.history[-1].epoch}"
    name = sweep.objective.removeprefix("val_")
    if (baseline := winner.facts.get("baseline", {}).get(name)) is not None:
        line += f" (baseline {number(baseline)})"
    if standing and (standing.margin is not None or standing.tier == Tier.FINALIST):
        seeds = counted(len(standing.values), "fresh seed" if standing.trials[0].confirms else "seed")
        line += f"; its setting averages {mean(standing)} over {seeds}"
    test = wording.scores(sweep.test or {})
    return [f"{line}.", f"Test: {test}." if test else ""]


def mean(standing: Standing) -> str:
    return number(standing.mean) + ("" if standing.margin is None else f" ± {wording.gap(standing.margin)}")


def _ties(review: Review, winner: Trial) -> str:
    compared = [standing for standing in review.standings if standing.tied is not None]
    tied = [_name(standing) for standing in compared if standing.tied]
    if tied:
        return f"Cannot be told apart from it (at the {LEVEL:.0%} level): {listing(tied, 4)}."
    if compared:
        others = counted(
            len(compared), "other finalist" if compared[0].tier == Tier.FINALIST else "other setting"
        )
        return f"It beats the {others} by more than luck (at the {LEVEL:.0%} level)."
    noise = review.noise
    if not noise or winner.value is None:
        return ""
    others_done = (standing for standing in review.standings[1:] if standing.tier < Tier.PRUNED)
    close = [standing.trials[0] for standing in others_done if abs(standing.mean - winner.value) <= noise]
    if not close:
        return ""
    return (
        f"Its lead over {trial_numbers(close)} is within the validation set's noise of {number(noise)},"
        " and may be luck: search.repeats or search.confirm would tell."
    )


def _name(standing: Standing) -> str:
    trial = standing.trials[0]
    return f"trial {trial.number} ({wording.describe(trial)})" if trial.params else f"trial {trial.number}"


def _front(review: Review) -> str:
    if not review.front:
        return ""
    names = [name for name, _ in review.sweep.objectives]
    choices = []
    for standing in review.front:
        values = ", ".join(number(measure(standing, name)) for name in names)
        pruned = "; pruned" if standing.tier == Tier.PRUNED else ""
        choices.append(f"trial {standing.trials[0].number} ({values}{pruned})")
    return f"Best trade-offs of {listing(names)}: {listing(choices)}."


def _curves(review: Review) -> list[str]:
    lines = [_overfitting(review)]
    kinds = defaultdict(list)
    for trial in review.trials:
        kinds[wording.status(trial, review.readings[trial.number])[0]].append(trial)
    for kind, words in TROUBLES.items():
        if trials := kinds[kind]:
            first = trials[0]
            reason = f" Trial {first.number}: {first.reason}" if first.error and kind != "diverged" else ""
            lines.append(f"{words}: {trial_numbers(trials)}.{reason}")
    return [line for line in lines if line]


def _overfitting(review: Review) -> str:
    judged = [reading for reading in review.readings.values() if reading.verdict and reading.gap is not None]
    onsets = {trial: reading.onset for trial, reading in review.readings.items() if reading.onset}
    if not onsets:
        return "No trial overfitted." if judged else ""
    if len(onsets) <= 6:
        return f"Overfitted: {listing([f'trial {n} from epoch {onset}' for n, onset in onsets.items()])}."
    first, last = min(onsets.values()), max(onsets.values())
    when = f"{first}" if first == last else f"{median(onsets.values()):.0f} or so ({first} to {last})"
    return f"Overfitted: {len(onsets):,} of {counted(len(review.trials), 'trial')}, from epoch {when}."


def _finding(review: Review, effect: Effect) -> str:
    """From the worst level to the best."""
    name, way = wording.short_names([*review.parameters, POINTS])[effect.path], sign(review.sweep.direction)
    ranked = sorted(effect.scored, key=lambda pair: way * pair[0])
    if len(ranked) < 2:
        wrecked = [level.label for level in effect.levels if level.score is None]
        return f"{name}: the loss blew up in every trial at {listing(wrecked)}."
    best, worst = ranked[0][1], ranked[-1][1]
    if best.score == worst.score:
        return f"{name} made no difference to {review.sweep.objective}."
    changes = [f"{review.sweep.objective} {number(worst.score)} → {number(best.score)}"]
    if abs(ranked[0][0] - ranked[-1][0]) <= review.noise:
        changes[0] += " (within noise)"
    if best.gap is not None and worst.gap is not None:
        changes.append(f"gap {wording.gap(worst.gap)} → {wording.gap(best.gap)}")
    if best.overfit or worst.overfit:
        changes.append(
            f"overfit {worst.overfit} of {len(worst.trials)} → {best.overfit} of {len(best.trials)}"
        )
    return f"{name} {worst.label} → {best.label}: {', '.join(changes)}."
