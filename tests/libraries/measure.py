"""Print the measured kind and level of each expression's interval. Runs in the library's environment.

The draws are exponential, so an HDI starts at zero and an equal-tailed interval does not.
"""

import io
import json
import re
import sys
from contextlib import redirect_stdout

import matplotlib
import numpy as np

matplotlib.use("agg")
DRAWS = -np.log(np.linspace(0, 1, 4002)[1:-1])


def parse_printed_bounds(print_function):
    with redirect_stdout(io.StringIO()) as stdout:
        print_function()
    return map(float, stdout.getvalue().split("\n")[2].split()[4:6])


def find_widest_line(axes):
    return max(
        (expression.get_xdata() for expression in axes.lines if len(expression.get_xdata()) == 2), key=np.ptp
    )


def parse_title_bounds(figure):
    centre, lower_error, upper_error = map(float, re.findall(r"\d+\.\d+", figure.axes[0].get_title()))
    return centre - lower_error, centre + upper_error


def describe_interval(low, high):
    lower_tail, upper_tail = 1 - np.exp(-low), np.exp(-high)
    kind = "HDI" if lower_tail < 0.005 else "ETI" if abs(lower_tail - upper_tail) < 0.005 else "interval"
    return f"{1 - lower_tail - upper_tail:.0%} {kind}"


if __name__ == "__main__":
    setup, expressions = json.load(sys.stdin)
    namespace = globals()
    exec(setup, namespace)
    print(
        json.dumps(
            [describe_interval(*map(float, eval(expression, namespace))) for expression in expressions]
        )
    )
