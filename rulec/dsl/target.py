"""Lowers TARGET, or infers the target from the outcomes of the rules."""

from collections.abc import Mapping, Sequence
from typing import cast, get_args

from lark import Token

from rulec.core.errors import shown, suggest
from rulec.core.schema import Feature, Kind
from rulec.core.target import Classes, LossName, Number, Target, usual_loss
from rulec.dsl.literals import Mistake, label_of, text_of
from rulec.dsl.printer import spell_value
from rulec.dsl.syntax import SyntaxNode, outcome_nodes, subtree, subtrees, tokens


def lower_target(root: SyntaxNode, inputs: Mapping[str, Feature]) -> Target:
    declared = list(subtrees(root, "target"))
    if len(declared) > 1:
        raise Mistake(declared[1], "a file has one target", "Keep one TARGET line.")
    if not declared:
        return _inferred(root, inputs)
    if (listed := subtree(declared[0], "values")) is None:
        return _number(declared[0])
    if not tokens(listed):
        raise Mistake(declared[0], "the target has no classes", "List them in the brackets.")
    return _classes(tokens(declared[0])[0], tokens(listed))


def _inferred(root: SyntaxNode, inputs: Mapping[str, Feature]) -> Target:
    if (card := subtree(root, "scorecard")) and not subtree(root, "total"):
        advice = "Put a line above it, as in TARGET risk IN (high, low) or TARGET price NUMBER."
        raise Mistake(card, "a scorecard needs its classes, or a number", advice)
    outcomes = outcome_nodes(root)
    name, listed = tokens(outcomes[0])[0], [label for each in outcomes for label in tokens(each)[1:]]
    given = (inputs.get(text_of(tokens(each)[0])) for node in outcomes for each in subtrees(node, "value_of"))
    varies = any(each and each.kind is Kind.NUMBER for each in given) or any(subtree(n, "formula") for n in outcomes)
    is_whole = all(each.lstrip("+-").isdigit() for each in listed)
    if all(each.type == "NUMBER" for each in listed) and (varies or not is_whole):
        return Number(text_of(name))
    return _classes(name, [*listed, *(tokens(each)[0] for each in subtrees(root, "rank"))])


def _classes(name: Token, listed: Sequence[Token]) -> Classes:
    labels = [label_of(token) for token in listed]
    for token, label in zip(listed, labels, strict=True):
        if type(label) is not type(labels[0]):
            message = f"the class {token[:60]} is not of the same type as {spell_value(labels[0])}"
            raise Mistake(token, message, "Classes are all text, all whole numbers or all true and false.")
    return Classes(text_of(name), tuple(sorted(set(labels))))


def _number(node: SyntaxNode) -> Number:
    name, word = tokens(node)
    if word.upper() != "NUMBER":
        advice = "Write TARGET price NUMBER, or list the classes, as in TARGET risk IN (high, low)."
        raise Mistake(word, f"a target cannot be {shown(str(word))}", advice)
    exposure = "".join(text_of(tokens(each)[0]) for each in subtrees(node, "exposure"))
    if (stated := subtree(node, "loss")) is None:
        return Number(text_of(name), usual_loss(exposure), exposure)
    (loss,), losses = tokens(stated), list(get_args(LossName))
    if loss.lower() not in losses:
        raise Mistake(loss, f"unknown loss {shown(str(loss))}", suggest(loss, losses, "losses"))
    return Number(text_of(name), cast(LossName, loss.lower()), exposure)
