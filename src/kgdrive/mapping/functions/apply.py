"""Runs one function call of a mapping on a batch of rows: it evaluates the arguments, and hands them to the kernel."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.errors import CellError, KgdriveError
from kgdrive.mapping.functions.calls import function_of, matched_arguments
from kgdrive.mapping.functions.lists import gathered
from kgdrive.mapping.functions.table import RANDOM
from kgdrive.mapping.functions.text import is_true
from kgdrive.mapping.literals import lexical
from kgdrive.mapping.term_rules import Expression, FunctionCall, constant_of


def apply_call(
    call: FunctionCall,
    evaluate: Callable[[Expression, pa.Array | None, bool], pa.Array],
    wanted: pa.Array | None,
    seeds: Callable[[], pa.Array],
) -> pa.Array:
    """Returns a call's result on each row. A value that the function cannot take raises `CellError`.

    Args:
        call: The call.
        evaluate: Takes an argument, a mask of the rows that need it, and whether it may give lists. Returns its column.
        wanted: A mask of the rows that need the result, or None for all.
        seeds: Returns a text for each row, from which its random value is made.
    """
    arguments: list[Any] = [seeds()] if call.function == RANDOM else []
    varying = []  # the positions of the options that differ from row to row
    for parameter, values in matched_arguments(call):
        fixed = constant_of(values[0]) if values else None
        if not values or (parameter.takes == "option" and fixed is not None):
            arguments.append(fixed)
        elif parameter.takes == "file":
            arguments.append(call.folder / str(fixed))
        elif parameter.takes == "list":
            columns = (evaluate(value, wanted, True) for value in values)
            arguments.append(gathered([each if pa.types.is_list(each.type) else lexical(each) for each in columns]))
        else:
            mask = wanted
            if parameter.result_if is not None:  # a branch is evaluated only on the rows that take it
                taken = pc.equal(is_true(arguments[0]), parameter.result_if)
                mask = taken if wanted is None else pc.and_(wanted, taken)
            if parameter.takes == "option":
                varying.append(len(arguments))
            arguments.append(lexical(evaluate(values[0], mask, False)))
    while arguments and arguments[-1] is None:
        arguments.pop()
    kernel = function_of(call).apply
    try:
        return _for_each_option(kernel, arguments, varying) if varying else kernel(*arguments)
    except ValueError as error:  # Arrow's error for a bad regular expression is one too
        raise KgdriveError(f"{call.place}: {call.function}: {error}") from error


def _for_each_option(kernel: Callable[..., pa.Array], arguments: list[Any], varying: list[int]) -> pa.Array:
    """Runs the kernel once for each group of rows that agree in the arguments at the positions `varying`."""
    count, names = len(arguments[varying[0]]), list(map(str, varying))
    options = pa.table([*(arguments[i] for i in varying), np.arange(count)], [*names, "row"]).drop_null()
    groups = options.group_by(names, use_threads=False).aggregate([("row", "list")]).to_pylist()
    results, sources, done = [], np.full(count, -1), 0
    for group in groups:
        rows = group["row_list"]
        taken = [each.take(rows) if isinstance(each, pa.Array) else each for each in arguments]
        try:
            results.append(kernel(*(group.get(str(i), each) for i, each in enumerate(taken))))
        except CellError as error:
            raise CellError(rows[error.row], str(error)) from error
        except ValueError as error:
            raise CellError(rows[0], str(error)) from error
        sources[rows] = np.arange(done, done := done + len(rows))
    if not results:
        return pa.nulls(count, pa.string())
    if len({each.type for each in results}) > 1:  # one date pattern may give dates, and another times
        results = [lexical(each) for each in results]
    return pa.concat_arrays(results).take(pa.array(sources, mask=sources < 0))
