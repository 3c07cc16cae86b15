from pathlib import Path

import jsonschema
import pytest

from sweepkit.spec.reader import read_yaml
from sweepkit.spec.schema import json_schema

ROOT = Path(__file__).parents[2]
SPECS = sorted([*ROOT.glob("sweeps/*.yaml"), *ROOT.glob("experiments/**/*.yaml")])


@pytest.fixture(scope="module")
def validator():
    schema = json_schema()
    jsonschema.Draft202012Validator.check_schema(schema)
    return jsonschema.Draft202012Validator(schema)


@pytest.mark.parametrize("path", SPECS, ids=lambda path: path.name)
def test_the_schema_accepts_our_specs(validator, path):
    validator.validate(read_yaml(path).value)


@pytest.mark.parametrize("train", [{"learning_rat": 0.1}, {"epochs": [1, "many"]}, {"epochs": {"min": 1}}])
def test_the_schema_refuses_mistakes(validator, train):
    assert not validator.is_valid({"data": "mnist", "train": train})
