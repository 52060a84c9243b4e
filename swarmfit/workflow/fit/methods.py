"""A paragraph for a paper's methods section: what a fit did, with every setting."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import sklearn

from swarmfit import __version__
from swarmfit.metrics import metric_in_words
from swarmfit.models.bp import blend
from swarmfit.models.bp.parts import Form
from swarmfit.models.targets import Regressor
from swarmfit.networks.training.minibatch import BATCH
from swarmfit.tables import counted
from swarmfit.workflow.decision import FOLDS, is_weighted
from swarmfit.workflow.fit import baselines
from swarmfit.workflow.fit.comparison import FALSE_VERDICTS, ModelComparison
from swarmfit.workflow.fit.description import blend_shares, layout, series, which_network
from swarmfit.workflow.fit.results import FitResult
from swarmfit.workflow.fit.scoring import REPEATS
from swarmfit.workflow.fit.split import Splitting
from swarmfit.workflow.table_model import TableModel

MOST_NAMED = 12
MODELS = {
    "bp": "back-propagation (BP) neural network",
    "elm": "extreme learning machine (ELM)",
    "kelm": "kernel extreme learning machine (KELM)",
}
OPTIMIZERS = {
    "abc": "the artificial bee colony",
    "cmaes": "the covariance matrix adaptation evolution strategy",
    "de": "differential evolution",
    "ga": "a genetic algorithm",
    "gwo": "the grey wolf optimizer",
    "hho": "Harris hawks optimization",
    "pso": "particle swarm optimization",
    "sa": "simulated annealing",
}
TRAINERS = {
    "br": "the Levenberg-Marquardt method with Bayesian regularization",
    "lm": "the Levenberg-Marquardt method",
    "lbfgs": "the L-BFGS method",
    "gd": "gradient descent",
    "gdm": "gradient descent with momentum",
    "gdx": "gradient descent with momentum and an adaptive learning rate",
    "rprop": "resilient back-propagation",
}
LOSSES = {"mse": "mean squared error", "mae": "mean absolute error", "huber": "Huber loss"}
UNITS = {"relu": "ReLU"}


def methods_paragraph(
    result: FitResult, record: dict[str, Any], splitting: Splitting, boosting: TableModel
) -> str:
    """`record` is the `model_record`, and `boosting` the fitted baseline."""
    sentences = [
        *_data(result, splitting),
        _testing(result, splitting),
        *_preparation(result, splitting),
        *model_sentences(record),
        *_decision(result),
        *_intervals(result),
        _baselines(result, boosting),
        *(_comparison(result, result.comparison) if result.comparison else ()),
        *_explanations(result),
        f"The analysis used swarmfit {__version__} and scikit-learn {sklearn.__version__}, with "
        f"the random seed {result.seed}.",
        _settings(record["settings"]),
    ]
    return " ".join(filter(None, sentences))


def model_sentences(record: dict[str, Any]) -> list[str]:
    """What the model is and how it was trained, from its `model_record` alone."""
    settings, members = record["settings"], record.get("members", 1)
    kind = MODELS.get(record["name"], f"{record['name']} model")
    sentences = [f"The model was {'an' if kind[0] in 'aeiouAEIOU' else 'a'} {kind}."]
    if record.get("blend"):
        sentences = _blend(record, kind)
    elif members > 1:
        sentences = [f"The model was the average of {members} {kind}s, each trained on its own."]
    if "hidden" in record and not record.get("blend"):
        units = UNITS.get(str(record.get("activation")), record.get("activation", ""))
        sizes = series([f"{size:,}" for size in np.ravel(record["hidden"])] or ["no"])
        shape = (
            f"{counted(record['inputs'], 'input')}, {sizes} hidden {units} units and "
            f"{counted(record['outputs'], 'output')} ({layout(record)})"
        )
        merged = "They were merged side by side into one equivalent network of"
        sentences.append(f"{merged if members > 1 else 'It had'} {shape}.")
    if used := [each for each in record.get("tried") or () if each.get("members")]:
        whose = (
            "each plain network" if record.get("blend") else "each network" if members > 1 else "it"
        )
        sentences.append(f"Validation within the training rows gave {whose} {_forms(used)}.")
    if "kernel" in record:
        values = series([f"{each:.4g}" for each in record["kernel_params"]] or ["none"])
        sentences.append(
            f"Its {record['kernel']} kernel (parameters: {values}) was centred on "
            f"{counted(record['centres'], 'training row')}."
        )
    if "C" in record:
        sentences.append(
            f"The output weights came from ridge regression with a penalty of 1/C, C = "
            f"{record['C']:.4g}. Settings left open were chosen by leave-one-out error."
        )
    if settings.get("scale"):
        sentences.append("The inputs were standardized with statistics from the training rows.")
    if "shrunk_inputs" in record:
        sentences.append(
            f"Long tails were compressed in {_named(record['shrunk_inputs'], 'input')}."
        )
    if "target_scale" in record:
        sentences.append(
            "The target was fitted on a logarithmic scale, and scored on its original scale."
        )
    return [*sentences, *_training(record)]


def _blend(record: dict[str, Any], kind: str) -> list[str]:
    has_classes = "loss" not in record["settings"]
    forms = blend.CLASS_FORMS if has_classes else {"dense": blend.DENSE, "sparse": blend.SPARSE}
    members, network = record["members"], "ReLU network" if has_classes else "tanh network"
    plain = f"a {network}" if members == 1 else f"the average of {counted(members, network)}"
    parts = {
        "plain": f"{plain} on the {'softly clipped ' * has_classes}inputs",
        "additive": "a ridge regression on the embedding",
        "quadratic": "a ridge regression on a quadratic expansion of the inputs",
        "linear": "a ridge regression on the inputs",
    } | {name: _embedded(form) for name, form in forms.items()}
    used, (tanh, relu) = record["blend"], record["hidden"]
    sentences = [
        f"The model was a {kind} that blends several parts, with shares chosen by cross-validation "
        f"within the training rows: {blend_shares(record)}.",
        *(f"The {name} part was {parts[name]}." for name in used),
    ]
    if used.keys() - {"plain", "linear", "quadratic"}:
        sentences.append(
            "The embedding passed each input through fixed tanh units: soft clips, and steps at "
            "its quantiles."
        )
    if used.keys() & forms:
        robust = " The sparse part minimized a Huber loss." * ("sparse" in used and not has_classes)
        sentences.append(
            "The networks on the embedding started from random weights, were trained by Adam in "
            f"batches of {BATCH} rows, and were stopped where their held-out loss was "
            f"least.{robust}"
        )
    return [
        *sentences,
        f"The parts were merged into one network of {counted(record['inputs'], 'input')}, {tanh:,} "
        f"tanh units, {relu:,} ReLU units and {counted(record['outputs'], 'output')} "
        f"({layout(record)}), whose ReLU units were pruned by orthogonal least squares.",
    ]


def _embedded(form: Form) -> str:
    reads = f", each reading at most {form.fan_in} inputs" if form.fan_in else ""
    penalty = f", L1 penalty {form.penalty:g}" if form.penalty else ""
    return (
        f"an average of networks on the embedding, one for each fold ({form.units} ReLU "
        f"units{reads}; learning rate {form.rate:g}{penalty})"
    )


def _forms(used: list[dict[str, Any]]) -> str:
    """In words, the forms of the candidate networks that were kept."""

    def either(words: Iterable[str]) -> str:
        return series(list(dict.fromkeys(words)), "or")

    sizes = either("-".join(map(str, each["hidden"])) for each in used)
    parts = [f"{sizes} hidden units"]
    if penalties := [f"{each['penalty']:g}" for each in used if each.get("penalty")]:
        parts.append(f"a weight penalty of {either(penalties)}")
    if whitened := [each for each in used if each.get("whitened")]:
        parts.append("in some cases " * (len(whitened) < len(used)) + "decorrelated inputs")
    return series(parts)


def _training(record: dict[str, Any]) -> list[str]:
    settings, sentences = record["settings"], []
    first = f" for {which}" if (which := which_network(record)) else ""
    if name := record["optimizer"]:
        searched = "the kernel's parameters" if "kernel" in record else "the hidden layer's weights"
        if record.get("hybrid") == "initial_weights":
            searched = "the initial weights" if record.get("trainer") else "the weights"
        elif "hidden" not in record and "kernel" not in record:
            searched = "the model's parameters"
        swarm = f"{OPTIMIZERS.get(name, 'the optimizer')} ({str(name).upper()})"
        agents = f"{settings['pop_size']} agents and " if settings.get("pop_size") else ""
        sentences.append(
            f"{swarm[0].upper()}{swarm[1:]} searched {searched}, with {agents}"
            f"{counted(record['search_evaluations'], 'evaluation')}{first}."
        )
    if trainer := record.get("trainer"):
        loss = LOSSES.get(settings.get("loss"), settings.get("loss", "cross-entropy"))
        start = "the best weights found" if record.get("start") == "swarm" else "random weights"
        has_stalled = bool(name and record["start"] != "swarm")
        stalled = ", after a start from the swarm's best weights had stalled" * has_stalled
        sentences.append(
            f"Training started from {start}{stalled}, and minimized the {loss} by "
            f"{TRAINERS.get(trainer, trainer)} ({counted(record['epochs'], 'epoch')}{first})."
        )
    return sentences


def _settings(settings: dict[str, Any]) -> str:
    def worded(value: Any) -> str:
        if isinstance(value, list):
            return f"({', '.join(map(worded, value))})"
        if isinstance(value, bool):
            return "yes" if value else "no"
        return "none" if value is None else f"{value:g}" if isinstance(value, float) else str(value)

    pairs = ", ".join(f"{name} = {worded(value)}" for name, value in settings.items())
    return f"The model's full settings were: {pairs}." if pairs else ""


def _named(names: list[Any], noun: str) -> str:
    words = list(map(str, names))
    return counted(len(words), noun) + (f" ({series(words)})" if len(words) <= MOST_NAMED else "")


def _data(result: FitResult, splitting: Splitting) -> list[str]:
    samples = splitting.samples
    rows = len(samples.rows) + len(samples.own_test or ())
    aim = series(result.targets) if len(result.targets) <= MOST_NAMED else "the targets"
    if result.classes:
        aim += f", with {_named(result.classes, 'label')},"
    sentences = [
        f"A table of {counted(rows, 'row')} was used to predict {aim} from "
        f"{_named(result.data.inputs, 'input')}."
    ]
    if result.set_aside:
        wild = len({(cell.row, cell.is_given_test) for cell in result.set_aside.cells})
        sentences.append(
            f"Training and scoring left out {counted(wild, 'row')} with a value far beyond the "
            "rest of its column."
        )
    return sentences


def _testing(result: FitResult, splitting: Splitting) -> str:
    train, test = (counted(len(result.parts[name].actual), "row") for name in ("train", "test"))
    stratified = ", stratified by class" * splitting.is_stratified
    together = ""
    if splitting.subject:
        together = f", with all rows of one subject ({series(splitting.subject)}) on one side"
    elif splitting.samples.groups is not None:
        together = ", with identical rows on one side"
    if splitting.samples.own_test is not None:
        return f"The split was given in advance: {train} for training and {test} for testing."
    if not result.folds:
        how = f"a random {test}" if splitting.is_random else f"the last {test}"
        return f"The model was trained on {train} and tested on {how}{stratified}{together}."
    how = stratified if splitting.is_random else ", each fold trained on the rows before it"
    return (
        f"Scores are those of the pooled held-out predictions of {len(result.folds)}-fold "
        f"cross-validation{how}{together}; the final model, described here, was then trained on "
        f"{train}."
    )


def _preparation(result: FitResult, splitting: Splitting) -> list[str]:
    columns, sentences = result.model.encoding_.columns, []
    if categories := [column.name for column in columns if column.categories]:
        sentences.append(f"One-hot encoding was applied to {_named(categories, 'input')}.")
    parts = filter(None, [splitting.samples.rows, splitting.samples.own_test])
    numbers = pd.concat(part.inputs.drop(columns=categories) for part in parts)
    if gapped := numbers.columns[numbers.isna().any()].tolist():
        marked = [column.name for column in columns if column.has_indicator]
        flags = f", and were flagged by a further input for {series(marked)}" if marked else ""
        sentences.append(
            f"Missing numbers in {_named(gapped, 'input')} were replaced by the training "
            f"median{flags}."
        )
    return sentences


def _decision(result: FitResult) -> list[str]:
    decision, sentences = result.model.decision_, []
    if decision and is_weighted(result.model.estimator_):
        sentences.append(
            "The classes were weighted in training, and the probabilities were then recalibrated "
            "to the classes' shares of the training rows."
        )
    if decision and decision.threshold is not None:
        sentences.append(
            f"A row was assigned to the class {result.positive} if its probability was at least "
            f"{decision.threshold:g}."
        )
    if decision and decision.tuned_for:
        sentences.append(
            f"This threshold maximized the {metric_in_words(decision.tuned_for)} in {FOLDS}-fold "
            "cross-validation within the training rows, and each other model had its own tuned in "
            "the same way."
        )
    return sentences


def _intervals(result: FitResult) -> list[str]:
    if result.coverage is None:
        return []
    is_ours = isinstance(result.model.estimator_, Regressor)
    how = "normalized conformal prediction on cross-validated errors within the training rows"
    return [
        f"Prediction intervals at {result.coverage.level:g}% came from "
        f"{how if is_ours else 'the model itself'}."
    ]


def _explanations(result: FitResult) -> list[str]:
    sentences = [
        f"An input's importance was the {result.importance.measure.replace('Rise', 'rise')} when "
        f"it was shuffled ({REPEATS} times), and partial dependence was averaged over "
        f"{counted(result.explanations.dependence_rows, 'training row')}."
    ]
    if (shap := result.explanations.shap) is not None:
        sentences.append(
            f"SHAP values were {'computed' if shap.is_exact else 'estimated'} by Kernel SHAP for "
            f"{counted(len(shap.inputs), 'training row')}, against "
            f"{counted(shap.background_rows, 'background row')}."
        )
    return sentences


def _baselines(result: FitResult, boosting: TableModel) -> str:
    trees = boosting.estimator_.models_[0]
    linear = "logistic regression (L2 penalty, C = 1)" if result.classes else "linear regression"
    penalty = ""
    if trees.l2_regularization:
        penalty = (
            f", L2 penalty {trees.l2_regularization:g}, {trees.max_features:.0%} of the inputs "
            "tried at each split"
        )
    return (
        f"The baselines, on the same rows, were {linear}, histogram gradient boosting "
        f"({baselines.BOOSTING_NAME}; {trees.max_iter} rounds, learning rate "
        f"{trees.learning_rate:g}, at most {trees.max_leaf_nodes} leaves of at least "
        f"{trees.min_samples_leaf} rows{penalty}) and always answering the "
        f"{result.naive_name.lower()}."
    )


def _comparison(result: FitResult, comparison: ModelComparison) -> list[str]:
    names = [each.name for each in comparison.contenders]
    seeds = series(list(map(str, comparison.seeds)))
    sentences = [f"{series(names)} were compared on the same splits, with the seeds {seeds}."]
    if sum(each.kind == "swarm" for each in comparison.contenders) > 1:
        sentences.append("Every swarm had the same number of evaluations.")
    others = [each.name for each in comparison.contenders if each.kind == "model"]
    if "RF" in others:
        sentences.append(f"RF was a random forest of {baselines.FOREST_TREES} trees.")
    for name in {"SVR", "SVM"}.intersection(others):
        C, gamma, epsilon = (
            series([f"{value:g}" for value in sorted(values)], "or")
            for values in (baselines.SVM_PENALTIES, baselines.SVM_WIDTHS, baselines.SVM_MARGINS)
        )
        last = "Platt scaling" if result.classes else f"epsilon of {epsilon} standard deviations"
        sentences.append(
            f"{name} was a support vector machine with an RBF kernel on standardized inputs, C of "
            f"{C}, gamma of {gamma} over the number of inputs, and {last}; its settings were "
            "chosen by cross-validation within the training rows."
        )
    if own := [name for name in others if name.lower() not in baselines.PEERS]:
        sentences.append(f"{series(own)} had swarmfit's default settings.")
    sentences.append(
        f"A difference in {metric_in_words(comparison.metric)} was called clear if it exceeded a "
        "paired t margin that allows for the variance between seeds and between rows, at the "
        f"{FALSE_VERDICTS:.0%} level with Bonferroni's correction for the number of pairs."
    )
    return sentences
