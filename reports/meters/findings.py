"""What a run found, in sentences, for the report and the log."""

import numpy as np

from ...modelling.fields.meters import HOME, OTHER
from ...modelling.meters import Profiling
from ...modelling.meters.alerts import MOST_MISSING

_POOR_AGREEMENT = 0.7
_FEW_METERS = 30


def summary(result: Profiling) -> list[str]:
    meters, model, leaks = result.meters, result.model, result.meters["leak_lph"].dropna()
    sentences = []
    if model:
        types, count = meters["use_type"].value_counts(), len(model.profiles)
        sentences.append(
            f"{meters['profile'].count():,} of {len(meters):,} meters have one of {count} "
            f"{'saved ' if result.applied else ''}weekly profile{'s' * (count > 1)}. "
            f"{types.get(HOME, 0):,} are residential and {types.get(OTHER, 0):,} non-residential."
        )
    if len(leaks):
        verb = "meters leak" if len(leaks) > 1 else "meter leaks"
        sentences.append(
            f"{len(leaks):,} {verb} {leaks.sum() * 24 / 1000:,.1f} m³ a day, "
            f"with {meters['leak_m3'].sum():,.1f} m³ lost so far."
        )
    else:
        sentences.append("No meter has a leak alert.")
    others = result.alerts.drop(columns="leak").sum()
    if others.any():
        sentences.append(f"Other alerts: {', '.join(f'{count:,} {name}' for name, count in others.items() if count)}.")
    return sentences


def cautions(result: Profiling) -> list[str]:
    model, meters, found = result.model, result.meters, list(result.quality.cautions)
    if model is None:
        return [*found, "No meter has two weeks of hourly readings, so there are alerts but no profiles."]
    if not model.has_groups:
        found.append(
            "The meters form no distinct groups. The profiles are slices of one broad crowd, and another sample may "
            "be sliced differently. That is usual for homes alone. Leaks and user types do not depend on it."
        )
    if (learnt := sum(profile.meters for profile in model.profiles)) < _FEW_METERS:
        found.append(f"The profiles rest on only {learnt} meters, so their stability is a rough figure.")
    if not result.applied and not (meters["coverage"][meters["profile"].notna()] >= 1 - MOST_MISSING).any():
        found.append(f"Every meter lacks over {MOST_MISSING:.0%} of its hours, so the profiles rest on filled gaps.")
    if model.types and model.types.agreement < _POOR_AGREEMENT:
        found.append("The billed types say little about how the meters behave, so few mismatches can be found.")
    if result.applied and np.mean(result.alerts["unusual"]) > 0.2:
        found.append("Over a fifth of the meters are far from every saved profile. Learn the profiles again.")
    return found
