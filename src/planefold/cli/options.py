"""Commands whose options follow from signatures: their own, and those of the library."""

from collections.abc import Callable, Collection, Iterable
from functools import cached_property
from inspect import Parameter, getdoc, signature
from typing import Any, get_origin

import click

from planefold.options import Help, marker, parse, parsed

# A function, or a class of options.
Callee = Callable[..., object]
Takes = Callable[[], Iterable[Callee]]
# Options of the library by their Python names, as the text that was typed.
Given = dict[str, Any]


class Command(click.Command):
    """A function as a command, with an option for each parameter that has `Help`.

    Its positional parameters are the arguments. Its `**options` are those given of the callees
    that `takes` returns, `but` for some. That imports them, so it waits until they are needed.
    """

    def __init__(self, function: Callable[..., None], takes: Takes, but: Collection[str]):
        super().__init__(function.__name__, help=getdoc(function))
        self.function, self.takes, self.but = function, takes, but

    @cached_property
    def declared(self) -> list[click.Parameter]:
        own = signature(self.function).parameters.values()
        arguments = [p for p in own if p.kind is p.POSITIONAL_OR_KEYWORD]
        alike: dict[str, list[Parameter]] = {}
        for callee in (self.function, *self.takes()):
            for parameter in with_help(callee):
                alike.setdefault(parameter.name, []).append(parameter)
        return [
            *(click.Argument([p.name], required=p.default is p.empty) for p in arguments),
            *(_option(same) for name, same in alike.items() if name not in self.but),
        ]

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        return [*self.declared, *super().get_params(ctx)]

    def invoke(self, ctx: click.Context) -> None:
        given = {name: v for name, v in ctx.params.items() if v not in (None, False, ())}
        parsed(self.function)(**given)


def with_help(callee: Callee) -> list[Parameter]:
    return [p for p in signature(callee).parameters.values() if marker(p.annotation, Help)]


def take(options: Given, *callees: Callee) -> Given:
    """Remove from `options` those of these callees, and read them, to find a mistake early."""
    own = [p for callee in callees for p in with_help(callee) if p.name in options]
    return {p.name: parse(p.name, options.pop(p.name), p.annotation) for p in own}


def spelt(name: str) -> str:
    """An option as it is typed. A last underscore only keeps a name clear of Python's own."""
    return "--" + name.rstrip("_").replace("_", "-")


def _option(alike: list[Parameter]) -> click.Option:
    """One option for parameters of one name, which may mean one thing in training and another in
    importing. Its value stays text, for the function that gets it to read."""
    name, default = alike[0].name, alike[0].default
    helps = list(dict.fromkeys(filter(None, (marker(p.annotation, Help) for p in alike))))
    flags = ["-o", "--out"] if name == "out" else [spelt(name)]
    text = " ".join(each.text for each in helps)
    if default is False:
        return click.Option([*flags, name], is_flag=True, help=text)
    return click.Option(
        [*flags, name],
        metavar=helps[0].metavar or "N",
        help=text,
        required=default is Parameter.empty,
        multiple=get_origin(alike[0].annotation.__origin__) is Iterable,
    )
