import contextlib
import itertools
import json

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sweepkit.errors import InputError
from sweepkit.spec.grammar import FAMILIES
from sweepkit.spec.load import load_spec
from sweepkit.spec.reader import parse_yaml
from sweepkit.spec.sections import Resources, Search, Tracking
from sweepkit.spec.settings import Data, Script, Train

quick = settings(max_examples=300, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))

WORDS = [
    "min",
    "max",
    "log",
    "step",
    "values",
    "value",
    "same_as",
    "repeat",
    "layers",
    "type",
    "Dense",
    "name",
]
TEXTS = [
    "model.dropout",
    "model.dense_units",
    "model",
    "data.source",
    "off",
    "grid",
    "a.py:f",
    "1/0 > 1",
    *FAMILIES,
]
scalars = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(-1, 4),
    st.integers(),
    st.floats(),
    st.sampled_from([0.1, 0.5, *TEXTS]),
    st.text(max_size=4),
)
values = st.recursive(
    scalars,
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(WORDS + TEXTS), inner, max_size=3)
    ),
    max_leaves=6,
)
SECTIONS = [
    ("data", Data),
    ("train", Train),
    ("script", Script),
    ("search", Search),
    ("resources", Resources),
]
SECTIONS += [("tracking", Tracking), *(("model", family) for family in FAMILIES.values())]
NAMES = sorted(
    {f"{name}.{key}" for name, section in SECTIONS for key in section.model_fields} | {"model", "seed"}
)
BASES = [
    {"data": "mnist"},
    {"data": {"source": "imdb", "ngrams": 2}, "model": [{"type": "cnn"}, {"layers": ["Flatten"]}]},
    {"data": "mnist", "model": {"builder": "a.py:f"}},
    {"script": "x"},
]


@quick
@given(st.sampled_from(BASES), st.dictionaries(st.sampled_from(NAMES), values, min_size=1, max_size=2))
def test_a_spec_is_refused_or_every_point_of_it_is_valid(base, changes):
    try:
        spec = load_spec(base, changes)
    except InputError as error:
        assert str(error)
        return
    points = [*spec.examples, *itertools.islice(spec.all_points() if spec.sampler == "grid" else [], 20)]
    assert all(point.settings.model_dump_json() for point in points)
    json.dumps(spec.describe_space(), allow_nan=False)


@quick
@given(st.text(alphabet="ab:-[]{},&*!|>'\"%#<?01.e \n\t\x00é", max_size=30))
def test_any_text_is_read_as_json_values_or_refused(text):
    with contextlib.suppress(InputError):
        json.dumps(parse_yaml(text, "text").value)


@settings(quick, max_examples=50)
@given(*(st.sets(st.integers(low, 4), min_size=1) for low in (0, 1, 1)))
def test_a_grid_holds_each_distinct_setting_once(layers, units, epochs):
    model = {"dense_units": list(units), "dense_layers": list(layers)}
    spec = load_spec({"data": "mnist", "model": model, "train": {"epochs": list(epochs)}})
    found = [point.settings for point in spec.all_points()]
    expected = {(n, width if n else 128, e) for n in layers for width in units for e in epochs}
    assert sorted((s.model.dense_layers, s.model.dense_units, s.train.epochs) for s in found) == sorted(
        expected
    )
    assert spec.planned == len(expected)
