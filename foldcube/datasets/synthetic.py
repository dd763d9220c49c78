"""A generated cohort in the shape of the chronic-fatigue table. It describes no real patient."""

import numpy as np

SYNDROMES = ("spleen deficiency", "heart deficiency", "liver stagnation", "qi deficiency")
_PREVALENCE = (0.56, 0.4, 0.32, 0.46)
_N_SYMPTOMS = 95


def synthetic_fatigue(n_patients: int = 736, seed: int = 0) -> dict[str, np.ndarray]:
    """Columns of 0 and 1: 95 symptoms, then the 4 syndromes, about 1.9 of them a patient.

    Every patient has a syndrome. A symptom appears at its base rate, or because a syndrome that
    it belongs to causes it (a noisy OR). The rates are the same for every size and seed.
    """
    model = np.random.default_rng(95)
    base_rate = model.uniform(0.02, 0.2, _N_SYMPTOMS)
    shape = (len(SYNDROMES), _N_SYMPTOMS)
    effect = model.uniform(0.1, 0.55, shape) * (model.random(shape) < 0.2)

    random = np.random.default_rng(seed)
    syndromes = np.zeros((n_patients, len(SYNDROMES)))
    while (healthy := ~syndromes.any(axis=1)).any():
        syndromes[healthy] = random.random((healthy.sum(), len(SYNDROMES))) < _PREVALENCE
    absent = (1 - base_rate) * np.exp(syndromes @ np.log1p(-effect))
    symptoms = (random.random(absent.shape) >= absent).astype(float)
    names = [f"symptom {number:02}" for number in range(1, _N_SYMPTOMS + 1)]
    return dict(zip([*names, *SYNDROMES], [*symptoms.T, *syndromes.T], strict=True))
