"""Lets a Python program add functions of its own for its mappings to call.

A mapping file names a function only by IRI. It can never name a module or hold code, so it reaches no more than the
program has registered.
"""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import pyarrow as pa

from kgdrive._common.columns import flat
from kgdrive._common.errors import CellError, KgdriveError
from kgdrive.mapping.functions.lists import TEXT_LIST
from kgdrive.mapping.functions.table import FUNCTIONS, REGISTERED, Function, Parameter, function_name
from kgdrive.mapping.names import is_absolute

_TYPES = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_(), list: TEXT_LIST}


def register_function(iri: str, function: Callable[..., Any], *, returns: type = str, arrow: bool = False) -> None:
    """Makes a Python function callable from the mappings that this process runs.

    Args:
        iri: The IRI by which a mapping names the function. Registering an IRI again replaces its function.
        function: Takes texts, and returns a value or, for no triple, None. A mapping names each parameter by any IRI
            that ends in its Python name, and may leave out one that has a default. The function is called once for
            each distinct set of arguments in a batch of rows, and not for a row that lacks a required value. A
            `ValueError` that it raises is reported with the row.
        returns: The type of the results: `str`, `int`, `float`, `bool`, or `list` for several texts, each of which
            gives a triple. It decides the datatype of a literal to which the mapping gives none.
        arrow: Call the function once for each batch, with a `pyarrow` array of text for each parameter. It returns an
            array of the same length. This is far quicker where most values differ.
    """
    name = function_name(iri)
    if not is_absolute(iri):
        raise KgdriveError(f"{iri!r} is not a full IRI. Name the function by one such as http://example.org/rack.")
    if name in FUNCTIONS:
        raise KgdriveError(f"{iri} is built in, and cannot be replaced. Register the function under another IRI.")
    if returns not in _TYPES:
        raise KgdriveError("`returns` must be str, int, float, bool or list.")
    declared = inspect.signature(function).parameters.values()
    if not declared or any(each.kind not in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY) for each in declared):
        raise KgdriveError(f"The function for {iri} must have at least one parameter, and take each by its name.")
    parameters = tuple(Parameter(each.name, optional=each.default is not each.empty) for each in declared)
    kernel = partial(_on_columns if arrow else _on_rows, function, parameters, _TYPES[returns])
    REGISTERED[name] = Function(kernel, parameters, returns_list=returns is list)


def _on_columns(
    function: Callable[..., Any], parameters: tuple[Parameter, ...], result: pa.DataType, *columns: pa.Array | None
) -> pa.Array:
    given = _by_name(parameters, columns)
    values = function(**given)
    if not isinstance(values, pa.Array | pa.ChunkedArray) or len(values) != len(next(iter(given.values()))):
        raise ValueError("it must return a pyarrow array with a value for each row.")
    return flat(values).cast(result)


def _on_rows(
    function: Callable[..., Any], parameters: tuple[Parameter, ...], result: pa.DataType, *columns: pa.Array | None
) -> pa.Array:
    given = _by_name(parameters, columns)
    required = {each.name for each in parameters if not each.optional}
    rows = list(zip(*(column.to_pylist() for column in given.values()), strict=True))
    results: dict[tuple[str | None, ...], Any] = {}
    for number, row in enumerate(rows):
        if row not in results:
            arguments = {name: value for name, value in zip(given, row, strict=True) if value is not None}
            try:
                results[row] = function(**arguments) if required <= arguments.keys() else None
            except ValueError as error:
                raise CellError(number, str(error)) from error
            if result == TEXT_LIST and isinstance(results[row], str):
                raise CellError(number, "the function returned a text, and is registered with `returns=list`.")
    try:
        return pa.array([results[row] for row in rows], result)
    except (pa.ArrowException, OverflowError) as error:
        raise ValueError(f"a result is not of the type that `returns` names: {error}.") from error


def _by_name(parameters: tuple[Parameter, ...], columns: tuple[pa.Array | None, ...]) -> dict[str, pa.Array]:
    given = {each.name: column for each, column in zip(parameters, columns, strict=False) if column is not None}
    if not given:
        raise ValueError("give it at least one parameter.")
    return given
