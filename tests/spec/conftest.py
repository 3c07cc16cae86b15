import textwrap

import pytest

from sweepkit.errors import InputError
from sweepkit.spec.load import load_spec


@pytest.fixture
def spec_of(tmp_path):
    def load(text, *overrides):
        text = textwrap.dedent(text).lstrip("\n")
        path = tmp_path / "s.yaml"
        path.write_text(text if "data:" in text or "script:" in text else text + "\ndata: mnist_sample\n")
        return load_spec(path, overrides)

    return load


@pytest.fixture
def mistakes_in(spec_of, tmp_path):
    def load(text, *overrides):
        with pytest.raises(InputError) as caught:
            spec_of(text, *overrides)
        return str(caught.value).replace(f"{tmp_path}/", "").splitlines()

    return load
