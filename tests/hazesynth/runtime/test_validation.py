import pickle
from typing import Annotated

import numpy as np
import pytest
from pydantic import Field

from hazesynth import InputError
from hazesynth._runtime.validation import Flag, Model, Number, Share, Whole, one_of


class Inner(Model):
    share: Share = 0.5
    scale: Annotated[str, one_of("frame-max", "metres")] = "metres"


class Outer(Model):
    count: Annotated[Whole, Field(ge=1)] | None = None
    pair: tuple[Number, Number] = (0, 1)
    truth: Flag = False
    inner: Inner = Inner()


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"count": 0}, "count: expected 1 or more, not 0"),
        ({"count": 1.5}, "count: expected a whole number, not 1.5"),
        ({"count": True}, "count: expected a number, not True"),
        ({"pair": [1, np.nan]}, "pair: expected a number, not nan"),
        ({"truth": "yes"}, "truth: expected true or false, not 'yes'"),
        ({"inner": {"share": 1}}, "inner.share: expected a number below 1, not 1"),
        ({"inner": {"scale": "metre"}}, "inner.scale: unknown value 'metre'; did you mean 'metres'?"),
        ({"cont": 1}, "unknown key 'cont'; did you mean 'count'?"),
    ],
)
def test_a_refusal_names_the_key_and_the_cause(values, message):
    with pytest.raises(InputError) as refusal:
        Outer(**values)
    assert str(refusal.value) == str(pickle.loads(pickle.dumps(refusal.value))) == message


def test_values_take_their_plain_form_and_changes_are_checked():
    outer = Outer(COUNT=np.int64(3), inner={"scale": "Frame max"})
    assert (type(outer.count), outer.replace(count=4.0).inner.scale) == (int, "frame-max")
    with pytest.raises(InputError, match="count"):
        outer.replace(count=0)
