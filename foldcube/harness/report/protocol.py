"""The methods paragraph, written from the study, and where the results came from."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from foldcube.harness.analysis.paired import widening
from foldcube.harness.analysis.results import Results
from foldcube.harness.analysis.scoring import WIDENING
from foldcube.harness.analysis.summary import bases
from foldcube.harness.analysis.wording import count, listing, metric_name
from foldcube.harness.report.content import Block, Prose, Subject, Table

_SCALING = {
    "minmax": "min-max scaling",
    "standard": "standardisation",
    "quantile": "quantile scaling",
    "none": "no scaling",
}


def cohort(results: Results) -> str:
    """As in "600 cases from 150 patients, 3 classes and 939 features"."""
    design = results.design
    cases, patients = len(design.truth), np.unique(design.group).size
    size = count(cases, "synthetic case" if results.tree.attrs["synthetic"] else "case")
    if patients < cases:
        size += (
            f" from {count(patients, 'patient' if 'group' in results.study['data'] else 'group')}"
        )
    kinds = ("label", "labels") if design.multilabel else ("class", "classes")
    return listing(
        [size, count(len(results.labels), *kinds), count(results.tree.sizes["feature"], "feature")]
    )


def validation(results: Results) -> str:
    outer = results.study["validation"]["outer"]
    if outer["kind"] == "loo":
        return "leave-one-out validation"
    if outer["kind"] == "site":
        return f"leave-one-site-out validation over {count(len(results.design.parts), 'site')}"
    if outer["kind"] == "given":
        return f"a given test set of {count(int(results.design.tested.sum()), 'case')}"
    return _resampling(outer)


def _resampling(rule: dict[str, Any]) -> str:
    stratified, repeats = "stratified " * rule["stratify"], rule["repeats"]
    if rule["kind"] == "holdout":
        return f"{count(repeats, stratified + 'hold-out')} of {rule['test_size']:.0%}"
    repeated = f"{repeats} repeats of " * (repeats > 1)
    return f"{repeated}{stratified}{rule['folds']}-fold cross-validation"


def methods_paragraph(subject: Subject) -> Iterator[Block]:
    results = subject.results
    yield Prose(
        [" ".join(part) for part in (_data(results), _learning(results), _statistics(subject))]
    )


def _data(results: Results) -> Iterator[str]:
    design, data = results.design, results.study["data"]
    yield f"The data held {cohort(results)}."
    sizes = design.truth.sum(0)
    if len(sizes) <= 12:
        named = (f"{label} ({size})" for label, size in zip(results.labels, sizes, strict=True))
        yield f"The {'labels' if design.multilabel else 'classes'} were {listing(named, 12)}."
    if excluded := json.loads(results.tree.attrs["excluded"]):
        yield f"That is after leaving out {count(len(excluded), 'case')}."
    if "images" in data:
        where = {"none": "the whole image", "auto": "automatic lung masks"}
        settings = _settings(results.study["radiomics"]) or "the default settings"
        region = where.get(data.get("masks", "none"), "the given masks")
        yield f"Radiomics features came from {region}, with {settings}."
    seed = results.study["seed"]
    yield f"All methods were tested on the same splits, by {validation(results)} (seed {seed})."
    if np.unique(design.group).size < len(design.group):
        yield "The rows of one patient or group stayed together in every split."


def _learning(results: Results) -> Iterator[str]:
    study = results.study
    steps: dict[str, list[str]] = {}
    for name, method in study["methods"].items():
        steps.setdefault(_steps(method["features"], bool(results.tree.attrs["terms"])), []).append(
            name
        )
    yield "Everything that was learned, imputation and encoding included, saw training cases only."
    for text, names in steps.items():
        yield f"{'All methods' if len(steps) == 1 else listing(names, 200)} used {text}."
    described = [_method(name, method) for name, method in study["methods"].items()]
    yield f"The methods were {'; '.join(described)}."
    if any(method.node.attrs["tuned"] for method in results.methods.values()):
        inner, metric = _resampling(study["validation"]["inner"]), metric_name(results.study_metric)
        yield f"Tuning chose by {metric} in {inner} within each training part."
    if fractions := study["validation"].get("train_fraction"):
        yield f"Learning curves used nested shares of {_values(fractions)} of each training part."


def _steps(features: dict[str, Any], terms: bool) -> str:
    parts = ["TF-IDF weights" if terms and features.get("tfidf") else _SCALING[features["scale"]]]
    if features["set"]:
        parts.append(f"the feature set {_values(features['set'])}")
    if features["select"] != "none":
        amount = _values(features["count"] or features["tune_count"])
        tuned = ", the number being tuned" * (not features["count"])
        parts.append(f"selection of {amount} features by {_values(features['select'])}{tuned}")
    return listing(parts)


def _method(name: str, method: dict[str, Any]) -> str:
    parts = [method["estimator"]] * (method["estimator"] != name)
    parts += ["a control that sees only the image's frame"] * bool(method["control"])
    parts += [_settings(method["params"])] * bool(method["params"])
    for key, verb in (("tune", "tuned"), ("sweep", "swept")):
        parts += [f"{p} {verb} over {_values(values, 'and')}" for p, values in method[key].items()]
    return f"{name} ({'; '.join(parts)})" if parts else name


def _statistics(subject: Subject) -> Iterator[str]:
    design, headline = subject.design, subject.headline
    how = "pooled over the patients" if design.leaves_one_out else "averaged over the test parts"
    how = f", {how}" * (not design.single_holdout)
    yield f"The main metric was {metric_name(subject.metric)}{how}."
    yield from bases(headline)
    widened = f", times {WIDENING:g} for the overlap of training sets"
    yield (
        "The 95% intervals are Korn and Graubard's, from the bootstrap variance over patients"
        f"{widened * (not design.single_holdout)}."
    )
    if test := headline.test:
        how = f" (variance times {widening(design):g})" * (test.name == "widened-t")
        yield (
            f"Methods were compared by the two-sided {test.title}{how}, with Holm's adjustment "
            "over all pairs, at the 5% level."
        )
    versions = json.loads(subject.results.tree.attrs["provenance"]).get("versions", {})
    yield f"The analysis used {' '.join(filter(None, ['foldcube', versions.get('foldcube')]))}."


def _settings(settings: dict[str, Any]) -> str:
    return ", ".join(f"{key} = {value}" for key, value in settings.items())


def _values(values: Any, word: str = "or") -> str:
    return listing(values, 30, word) if isinstance(values, list) else str(values)


def provenance(subject: Subject) -> Iterator[Block]:
    attributes = subject.results.tree.attrs
    if excluded := json.loads(attributes["excluded"]):
        data = pd.DataFrame(excluded.items(), columns=["Case", "Cause"])
        yield Table("excluded", "Cases left out.", data, labels=2, folded=True)
    record = json.loads(attributes["provenance"])
    facts = {key: record.get(key) for key in ("started", "finished", "python", "platform")}
    facts |= {
        key.replace("_", " "): attributes[key] for key in ("data_fingerprint", "split_fingerprint")
    }
    facts["versions"] = ", ".join(f"{k} {v}" for k, v in record.get("versions", {}).items())
    data = pd.DataFrame([fact for fact in facts.items() if fact[1]], columns=["Item", "Value"])
    yield Table("provenance", "Where these results came from.", data, labels=2)


def failures(subject: Subject) -> Iterator[Block]:
    rows = [
        (name, cause, cells)
        for name, method in subject.results.methods.items()
        for cause, cells in method.causes().most_common(10)
    ]
    if rows:
        data = pd.DataFrame(rows, columns=["Method", "Cause", "Cells"])
        yield Table("failures", "Failed cells. The next run tries them again.", data, labels=2)
