"""The trial lens for a bowl about 30 cm away, from the distance prescription and the age."""

from perimeter.journal.records import Lens

BOWL_D = 3.25  # the focusing that the bowl's distance demands
IGNORED_CYLINDER_D = 0.25
FULL_CYLINDER_D = 1.25
NEAR_ADDITION_D_FROM_AGE = {60: BOWL_D, 55: 3.0, 50: 2.5, 45: 2.0, 40: 1.5, 30: 1.0, 0: 0.0}


def trial_lens(distance: Lens, age_years: float) -> Lens:
    if abs(distance.cylinder_d) >= FULL_CYLINDER_D:
        return distance.model_copy(update={"sphere_d": _sphere_d(distance.sphere_d, age_years)})
    folded_d = distance.cylinder_d / 2 if abs(distance.cylinder_d) > IGNORED_CYLINDER_D else 0
    return Lens(sphere_d=_sphere_d(distance.sphere_d + folded_d, age_years))


def _sphere_d(distance_d: float, age_years: float) -> float:
    addition_d = next(addition for age, addition in NEAR_ADDITION_D_FROM_AGE.items() if age_years >= age)
    # Short sight does the work of an addition, so a myope gets minus power only when the bowl lies out of reach.
    sphere_d = min(max(distance_d + addition_d, 0), distance_d + BOWL_D)
    return (sphere_d * 4 + 0.5) // 1 / 4  # lenses come in quarter dioptres
