"""Builds the function calls of a YARRRML or RML mapping, and matches their arguments to the functions' parameters.

A call of a built-in function is checked when it is parsed. Any other call is checked when the mapping is about to
run, so that a workspace whose mapping calls a user's function still opens in a program that has not registered it.
"""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from kgdrive._common.errors import KgdriveError, suggest
from kgdrive.mapping.functions.table import FUNCTIONS, REGISTERED, Function, Parameter, function_name
from kgdrive.mapping.names import local_name
from kgdrive.mapping.rules import MappingRules
from kgdrive.mapping.term_rules import Expression, FunctionCall, Reference, Template, constant_of


def make_call(iri: str, arguments: Iterable[tuple[str, Expression]], place: str, folder: Path) -> FunctionCall:
    """Builds a call from pairs of a parameter's IRI and its value. `folder` is the mapping's.

    The arguments get their standard names and order, so that calls which mean the same are equal.
    """
    named = sorted(((local_name(name), value) for name, value in arguments), key=lambda pair: pair[0])
    call = FunctionCall(function_name(iri), tuple(named), place, folder)
    if call.function not in FUNCTIONS:
        return call
    standard = (
        (
            parameter.name,
            replace(value, whole=True) if parameter.takes == "list" and isinstance(value, Reference) else value,
        )
        for parameter, values in matched_arguments(call)
        for value in values
    )
    return replace(call, arguments=tuple(standard))


def check_calls(rules: MappingRules) -> None:
    """Refuses a mapping that calls a function which is neither built in nor registered, or calls one wrongly."""
    for part in rules.parts():
        if isinstance(part, FunctionCall):
            matched_arguments(part)


def function_of(call: FunctionCall) -> Function:
    if function := FUNCTIONS.get(call.function) or REGISTERED.get(call.function):
        return function
    raise KgdriveError(
        f"{call.place}: the function {call.function!r} is not supported. "
        f"{suggest(call.function, FUNCTIONS | REGISTERED)} To add your own, use kgdrive.register_function."
    )


def matched_arguments(call: FunctionCall) -> list[tuple[Parameter, list[Expression]]]:
    """Returns each parameter of the called function with the values given for it, and refuses a faulty call."""
    parameters = function_of(call).parameters
    spellings = {name: parameter for parameter in parameters for name in parameter.names.split()}
    given: dict[Parameter, list[Expression]] = {parameter: [] for parameter in parameters}
    arguments = call.arguments
    if call.function in FUNCTIONS:  # Today's IDLab library writes `_str` for `str`.
        arguments = tuple((name.removeprefix("_"), value) for name, value in arguments)
    for name, value in arguments:
        if name not in spellings:
            hint = suggest(name, spellings) if spellings else "Remove it."
            raise KgdriveError(f"{call.place}: {call.function} has no parameter {name!r}. {hint}")
        given[spellings[name]].append(value)
    for parameter, values in given.items():
        if not values and not parameter.optional:
            raise KgdriveError(f"{call.place}: {call.function} needs the parameter {parameter.name!r}. Add it.")
        if len(values) > 1 and parameter.takes != "list":
            raise KgdriveError(f"{call.place}: the parameter {parameter.name!r} is given twice. Keep one.")
        if parameter.takes == "file" and not constant_of(values[0]):
            raise KgdriveError(f"{call.place}: the parameter {parameter.name!r} must be fixed text.")
    return list(given.items())


def giving_iris(expression: Expression) -> Expression:
    """Makes a template percent-encode its values, and likewise any template that a call returns unchanged."""
    if isinstance(expression, Template) and expression.constant is None:
        return replace(expression, encoding=expression.encoding or "iri")
    if not isinstance(expression, FunctionCall):
        return expression
    returned = returned_parameters(expression.function)
    arguments = ((name, giving_iris(value) if name in returned else value) for name, value in expression.arguments)
    return replace(expression, arguments=tuple(arguments))


def returned_parameters(function: str) -> set[str]:
    """Returns the names of the parameters whose values a function may return unchanged."""
    parameters = FUNCTIONS[function].parameters if function in FUNCTIONS else ()
    return {name for parameter in parameters if parameter.result_if is not None for name in parameter.names.split()}
