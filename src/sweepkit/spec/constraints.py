"""Conditions such as `model.dense_units <= 4 * model.lstm_size`, evaluated without `eval`."""

import ast
import functools
import re
from collections.abc import Iterable

from simpleeval import EvalWithCompoundTypes, InvalidExpression

from sweepkit.spec.fields import Mistake
from sweepkit.spec.settings import Settings
from sweepkit.spec.space import dig

PARAMETERS = "parameters"
_FUNCTIONS = {"min": min, "max": max, "abs": abs, "len": len, "sum": sum}
_LITERALS = {"true": True, "false": False, "null": None}


class _Names(ast.NodeTransformer):
    """Turns `a.b` into the single name "a.b", so that no attribute is ever looked up."""

    def __init__(self) -> None:
        self.found: set[str] = set()

    def visit_Name(self, node: ast.Name | ast.Attribute) -> ast.Name:
        name = re.sub(r"\[(\d+)\]", r".\1", ast.unparse(node))
        if name not in _FUNCTIONS and name not in _LITERALS:
            self.found.add(name)
        return ast.Name(name)

    def visit_Attribute(self, node: ast.Attribute) -> ast.Name:
        return self.visit_Name(node)


@functools.lru_cache(maxsize=1024)
def _parsed(constraint: str) -> tuple[ast.expr, frozenset[str]]:
    names = _Names()
    # Python cannot parse `layers.1.units`, which is how the parameter is named.
    indexed = re.sub(r"(?<=[a-z_])\.(\d+)\b", r"[\1]", constraint.strip())
    try:
        expression = names.visit(ast.parse(indexed, mode="eval").body)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise Mistake(
            f"{constraint[:80]!r} is not a condition. Write one like `parameters < 1e6`."
        ) from error
    return expression, frozenset(names.found)


def names_in(constraint: str) -> frozenset[str]:
    return _parsed(constraint)[1]


def holds(constraint: str, settings: Settings, parameters: int = 0) -> bool:
    """Raises `LookupError` if these settings lack a name in it, and `Mistake` if it gives no yes or no."""
    expression, names = _parsed(constraint)
    dumped = settings.model_dump(mode="json")
    values = {
        **dumped,
        PARAMETERS: parameters,
        "params": (dumped["script"] or dumped["model"]).get("params", {}),
    }
    evaluator = EvalWithCompoundTypes(
        names={**_LITERALS, **{n: dig(values, n) for n in names}}, functions=_FUNCTIONS
    )
    try:
        answer = evaluator.eval(constraint, previously_parsed=expression)
    except ArithmeticError:
        return False
    except (InvalidExpression, TypeError, ValueError, LookupError, RecursionError) as error:
        # A limit on something that is switched off has nothing to limit.
        if isinstance(error, TypeError) and any(dig(values, name) is None for name in names):
            return True
        raise Mistake(f"{constraint!r} cannot be worked out: {error}") from error
    if not isinstance(answer, bool):
        raise Mistake(f"{constraint!r} is not a comparison. Write one like `parameters < 1e6`.")
    return answer


def broken(constraints: Iterable[str], settings: Settings, parameters: int = 0) -> str | None:
    """The first that does not hold. One that names another family's keys does not apply."""
    for constraint in constraints:
        try:
            if not holds(constraint, settings, parameters):
                return constraint
        except LookupError:
            continue
        except Mistake:
            return constraint
    return None
