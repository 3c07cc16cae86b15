"""Whether a trial's settings suit the data, told before anything trains."""

from sweepkit.data.keys import embeddings_file
from sweepkit.data.prepared import DataInfo, Kind
from sweepkit.data.sources import data_of
from sweepkit.data.target import label_key
from sweepkit.errors import InputError
from sweepkit.phrases import listed
from sweepkit.spec.scores import CLASSIFICATION_METRICS, REGRESSION_METRICS, metric_of
from sweepkit.spec.settings import Data, Settings

DESCRIPTIONS: dict[Kind, str] = {
    "image": "pictures",
    "features": "a table of features",
    "series": "series of numbers",
    "tokens": "token ids",
    "bag": "text",
}
FAMILIES: dict[Kind, tuple[str, ...]] = {
    "image": ("mlp", "cnn"),
    "features": ("mlp",),
    "series": ("mlp", "lstm", "gru"),
    "tokens": ("cnn", "lstm", "gru"),
    "bag": ("mlp",),
}
ANY_DATA = ("layers", "python")
PICTURE_KEYS = ("augment", "image_size")
TEXT_KEYS = ("vocab_size", "min_count", "max_length", "ngrams", "weighting", "stopwords", "lemmatize")


def check_fit(settings: Settings, info: DataInfo) -> None:
    """Raise one InputError that lists every setting that cannot apply to this data."""
    problems = [
        *_family(settings, info),
        *_metrics(settings, info),
        *_weights(settings, info),
        *_keys(settings, info),
    ]
    if problems:
        raise InputError("\n".join(problems))


def _family(settings: Settings, info: DataInfo) -> list[str]:
    fitting = (*FAMILIES[info.kind], *ANY_DATA)
    if settings.model is None or settings.model.type in fitting:
        return []
    hint = " If a column holds text, name it in `data.text`." if info.kind == "features" else ""
    return [
        f"`type: {settings.model.type}` does not fit this data, which is {DESCRIPTIONS[info.kind]}. "
        f"Use one of: {', '.join(fitting)}.{hint}"
    ]


def _metrics(settings: Settings, info: DataInfo) -> list[str]:
    ours, others = (CLASSIFICATION_METRICS, REGRESSION_METRICS)[:: 1 if info.task == "classification" else -1]
    named = [
        ("search.objective", settings.objective),
        *(("train.metrics", name) for name in settings.train.metrics),
    ]
    return [
        f"`{key}` names {name}, which is not a score for {info.task}. "
        f"Use one of: loss, {', '.join(ours)}; or set `data.task`."
        for key, name in named
        if metric_of(name) in others
    ]


def _weights(settings: Settings, info: DataInfo) -> list[str]:
    weights = settings.train.class_weight
    if weights and info.task == "regression":
        return [
            "`train.class_weight` is for classes, but the task is regression. Remove it, or set `data.task`."
        ]
    known = set(map(label_key, info.classes))
    unknown = (
        [label for label in weights if label_key(label) not in known] if isinstance(weights, dict) else []
    )
    return [
        f"`train.class_weight` names {label}, but the labels are {listed(info.classes)}." for label in unknown
    ]


def _keys(settings: Settings, info: DataInfo) -> list[str]:
    data = data_of(settings)
    plain, what = Data(source=data.source), DESCRIPTIONS[info.kind]
    has_words = info.kind in ("tokens", "bag") and not data.source.lower().endswith(".npz")
    unsuited = {
        "pictures": () if info.kind == "image" else PICTURE_KEYS,
        "text": () if has_words else TEXT_KEYS,
    }
    problems = [
        f"`data.{key}` is for {purpose}, but this data is {what}. Remove it."
        for purpose, keys in unsuited.items()
        for key in keys
        if getattr(data, key) != getattr(plain, key)
    ]
    if embeddings_file(settings) and not has_words:
        problems.append(f"`model.embeddings` is for text, but this data is {what}. Remove it.")
    return problems
