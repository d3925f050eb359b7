"""Prints what Python makes of each line of its input: an integer, a real, or a word.

`none`: Python refuses it, or a part of it is complex, infinite or an integer beyond 64 bits.
`unspecified`: it has a division of which the manual says that the last bit may differ.
"""

import ast
import math
import sys
from typing import Any

Number = int | float


class Unspecified(Exception):
    pass


def checked(value: Any) -> Any:
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        raise OverflowError
    if isinstance(value, complex) or (isinstance(value, float) and not math.isfinite(value)):
        raise OverflowError
    return value


def modest(exponent: Number, base: Number) -> Number:
    """Spares Python the powers and shifts that would take all its memory."""
    if isinstance(base, int) and isinstance(exponent, int) and exponent > 100:
        return 100 + exponent % 2
    return exponent


def divide(x: Number, y: Number) -> float:
    if y and isinstance(x, int) and isinstance(y, int) and max(abs(x), abs(y)) > 2**53:
        raise Unspecified
    return x / y


def floor_divide(x: Number, y: Number) -> Number:
    quotient = x // y
    if isinstance(quotient, float) and 2**51 < abs(quotient) < math.inf:
        raise Unspecified
    return quotient


def ceil_div(x: Number, y: Number) -> Any:
    return checked(-floor_divide(-x, y))


FUNCTIONS = {
    "checked": checked,
    "Div": divide,
    "FloorDiv": floor_divide,
    "Pow": lambda x, y: x ** modest(y, x),
    "LShift": lambda x, y: x << modest(y, x),
    "ceil_div": ceil_div,
    "round_up": lambda x, unit: ceil_div(x, unit) * unit,
    "aligned": lambda x, unit: x % unit == 0,
    **{name: getattr(math, name) for name in ("sqrt", "log2", "floor", "ceil")},
}


def call(name: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(name, ast.Load()), list(arguments), [])


class CheckEachPart(ast.NodeTransformer):
    def visit(self, node: ast.AST) -> ast.AST:
        node = self.generic_visit(node)
        if isinstance(node, ast.BinOp) and type(node.op).__name__ in FUNCTIONS:
            node = call(type(node.op).__name__, node.left, node.right)
        if isinstance(node, ast.BinOp | ast.UnaryOp | ast.Call):
            return call("checked", node)
        return node


for line in sys.stdin:
    try:
        tree = ast.fix_missing_locations(CheckEachPart().visit(ast.parse(line, mode="eval")))
        assert isinstance(tree, ast.Expression)
        print(eval(compile(tree, "", "eval"), FUNCTIONS) + 0)
    except (ArithmeticError, SyntaxError, TypeError, ValueError):
        print("none")
    except Unspecified:
        print("unspecified")
