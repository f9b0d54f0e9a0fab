"""Test that the replay reports outputs that change under the other defaults, and repeats no side effect."""

import pytest

from tests.rerun.notebooks import rerun_cases, write_file

SETUP_SOURCE = "low, high = az.hdi(x)\ntable = az.summary(data, round_to=3)"
# The upper bound is 0.220 under the old defaults and 0.189 under the new.
CHANGED_OUTPUT_CASES = {
    "branch": ("if high > 0.2:\n    print('wide')\nelse:\n    print('narrow')", "wide", "narrow"),
    "branch of one side": ("if high > 0.2:\n    print('wide')", "wide", ""),
    "formatted": ("print(f'{low:.3f} to {high:.3f}')", "0.004 to 0.220", "0.006 to 0.189"),
    "cell's value": ("bool(high > 0.2)", "True", "False"),
    "display": ("display(bool(high > 0.2))", "True", "False"),
    "markdown": ("from IPython.display import Markdown\nMarkdown(f'**{high:.2f}**')", "**0.22**", "**0.19**"),
    "filter": ("list(table[table.iloc[:, 2] > 0].index)", "['rate']", "['rate', 'effect[near]']"),
    "query": ("limit = high\nlen(pd.DataFrame({'a': [0.2]}).query('a < @limit'))", "1", "0"),
    "chain of variables": ("a = high * 100\nb = {'a': [a]}\nprint(round(b['a'][0]))", "22", "19"),
    "assigned in a branch": ("word = 'no'\nif high > 0.2:\n    word = 'yes'\nprint(word)", "yes", "no"),
    "list grown in place": (
        "rows = []\nfor cut in (0.1, 0.2):\n    if high > cut:\n        rows.append(cut)\nrows",
        "[0.1, 0.2]",
        "[0.1]",
    ),
    "new column": (
        "copy = table.copy()\nalias = copy\nalias['up'] = copy.iloc[:, 2] > 0\nint(copy.up.sum())",
        "1",
        "2",
    ),
    "helper": ("def wide(draws):\n    return az.hdi(draws)[1] > 0.2\nprint(wide(x))", "True", "False"),
    "helper reads a global": ("def say():\n    print(high > 0.2)\nsay()", "True", "False"),
    "lambda": ("print(pd.Series([0.2]).apply(lambda cut: high > cut).item())", "True", "False"),
    "local module": ("import verdicts\nverdicts.report(x)", "wide", "narrow"),
    "xarray": ("print((az.hdi(one)['rate'].values[1] > 0.2).item())", "True", "False"),
    "inside a context": ("with np.errstate(all='ignore'):\n    print(high > 0.2)", "True", "False"),
    "beside a sampler": (
        "def main():\n    draws = np.random.default_rng(0).beta(2, 18, 4000)\n"
        "    print(az.hdi(draws)[1] > 0.2)\nmain()",
        "True",
        "False",
    ),
    "call of one side only": (
        "print(az.hdi(x * 100, 0.5).round() if high > 0.2 else 'no')",
        "[ 3. 10.]",
        "no",
    ),
    "inside rc_context": (
        "with az.rc_context({'stats.ci_prob': 0.89}):\n    print(az.summary(one).iloc[0, 2] > 0.01)",
        "False",
        "True",
    ),
    "extract": ("print((az.extract(data)['rate'] < high).mean().item() > 0.9)", "True", "False"),
    "long summary": ("print(az.summary(one, fmt='long').iloc[2, 0] > 0.01)", "False", "True"),
    "xarray summary": ("print(az.summary(one, fmt='xarray')['rate'].values[2] > 0.01)", "False", "True"),
    "object's attribute": (
        "from types import SimpleNamespace\nlimits = SimpleNamespace(cut=0.2)\nprint(high > limits.cut)",
        "True",
        "False",
    ),
    "large array": ("big = np.full(2_000_000, 0.2)\nprint((big < high).all())", "True", "False"),
    "alias of a dict": (
        "found = {}\nalso = found\nalso['ok'] = bool(high > 0.2)\nfound['ok']",
        "True",
        "False",
    ),
    "alias inside a dict": (
        "hits = []\nreport = {'hits': hits}\nhits.append(bool(high > 0.2))\nprint(report['hits'][0])",
        "True",
        "False",
    ),
    "alias of a part that changes later": (
        "later = []\nwhole = [high, later]\nlater.append(bool(high > 0.2))\nprint(whole[1][0])",
        "True",
        "False",
    ),
    "alias of a method": (
        "notes = []\nnote = notes.append\nnote(bool(high > 0.2))\nnotes",
        "[True]",
        "[False]",
    ),
    "changed by a helper": (
        "log = []\ndef judge(into):\n    into.append(bool(az.hdi(x)[1] > 0.2))\njudge(log)\nlog",
        "[True]",
        "[False]",
    ),
    "dataclass": (
        "from dataclasses import asdict, dataclass, field\n@dataclass(frozen=True)\nclass Range:\n"
        "    low: float\n    high: float\n    @property\n    def is_wide(self):\n"
        "        return self.high > 0.2\n"
        "span = Range(*az.hdi(x))\nprint(span.is_wide)",
        "True",
        "False",
    ),
    "dataclass as a dict": ("print(asdict(span)['high'] > 0.2)", "True", "False"),
    "dataclass that is changed": (
        "@dataclass\nclass Verdict:\n    word: str = 'no'\n"
        "    seen: list = field(default_factory=lambda: [])\n"
        "    def take(self, bound):\n        self.word = 'yes' if bound > 0.2 else 'no'\n"
        "verdict = Verdict()\nverdict.take(high)\nverdict",
        "Verdict(word='yes', seen=[])",
        "Verdict(word='no', seen=[])",
    ),
    "class with slots": (
        "class Gate:\n    __slots__ = ('_top',)\n    def __init__(self, draws):\n"
        "        self._top = az.hdi(draws)[1]\n    def __str__(self):\n        return str(self._top > 0.2)\n"
        "gate = Gate(x)\nprint(gate)",
        "True",
        "False",
    ),
    "named tuple and enumeration": (
        "import enum, typing\nclass Call(enum.Enum):\n    GO, STOP = 1, 2\nclass Pair(typing.NamedTuple):\n"
        "    low: float\n    high: float\n    def call(self):\n"
        "        return Call.GO if self.high > 0.2 else Call.STOP\npair = Pair(low, high)\n"
        "print(pair.call().name)",
        "GO",
        "STOP",
    ),
    "namespace that is changed": ("limits.wide = high > 0.2\nprint(limits.wide)", "True", "False"),
    "logged": (
        "import logging\nlogger = logging.getLogger()\nlogger.info('%s', high > 0.2)",
        "True",
        "False",
    ),
    "standard error": ("import sys\nprint(high > 0.2, file=sys.stderr)", "True", "False"),
    "thread pool": (
        "from concurrent.futures import ThreadPoolExecutor\ndef decide(draws):\n"
        "    print('wide' if az.hdi(draws)[1] > 0.2 else 'narrow')\n"
        "with ThreadPoolExecutor(2) as pool:\n    list(pool.map(decide, [x, x * 2]))",
        "wide",
        "narrow",
    ),
    "order of lines": (
        "print(*(['a', 'same', 'b'] if high > 0.2 else ['b', 'same', 'a']), sep='\\n')",
        "a\nb",
        "b\na",
    ),
}
# Each case is (source, path). The source writes True (False under the new defaults) to the path, then reads
# the file and prints the value.
FILE_OUTPUT_CASES = {
    "csv": (
        "pd.DataFrame({'wide': [high > 0.2]}).to_csv('a.csv', index=False)\n"
        "print(pd.read_csv('a.csv').wide[0])",
        "a.csv",
    ),
    "json": (
        "import json\nwith open('a.json', 'w') as file:\n    json.dump({'wide': str(high > 0.2)}, file)\n"
        "with open('a.json') as file:\n    back = json.load(file)\nprint(back['wide'])",
        "a.json",
    ),
    "path": (
        "from pathlib import Path\nout = Path('out')\ndef save():\n    out.mkdir(exist_ok=True)\n"
        "    (out / 'a.txt').write_text(str(high > 0.2))\nsave()\nprint((out / 'a.txt').read_text())",
        "out/a.txt",
    ),
    "csv module": (
        "import csv\nwith open('b.csv', 'w', newline='') as file:\n"
        "    csv.writer(file).writerow([high > 0.2])\n"
        "print(next(csv.reader(open('b.csv')))[0])",
        "b.csv",
    ),
    "left open": (
        "journal = open('c.txt', 'w')\njournal.write('is ')\nprint(high > 0.2, file=journal)\n"
        "journal.close()\n"
        "print(open('c.txt').read().split()[1])",
        "c.txt",
    ),
}
UNCHANGED_OUTPUT_CASES = {
    "same boolean result": "print(high > 0.1)",
    "other columns": "table[['mean', 'sd']]",
    "pinned": "print(az.hdi(x, 0.9))",
    "rebound": "value = high\nvalue = 1\nprint(value)",
    "rebound by a function": "v = high\ndef reset():\n    global v\n    v = 1\nreset()\nprint(v)",
    "semicolon": "high;",
    "unrelated side effects": "open('unrelated.txt', 'w').close()\nprint(rng.random())",
    "plot": "az.plot_forest(one);",
    "same file": "open('same.txt', 'w').write(str(high > 0.1))\nprint(open('same.txt').read())",
    "record that holds the same": "print(Range(0, 1).is_wide, span.low < 1)",
}
# Each source appends one "x" to the file `marks`.
SIDE_EFFECT_CASES = {
    "write": "with open('marks', 'a') as file:\n    file.write('x' * bool(high))",
    "print to a file": "print('x' * bool(high), end='', file=open('marks', 'a'), flush=True)",
    "table to a file": "table.iloc[:1, 2].to_csv('marks', mode='a', header=['x'])",
    "named in a string": "table.iloc[:1, 2].apply('to_csv', path_or_buf='marks', mode='a', header=['x'])",
    "helper that writes": "def save(value):\n    open('marks', 'a').write('x' * bool(value))\nsave(high)",
    "function passed on": "import os\nlist(map(os.system, ['echo x >> marks' * bool(high)]))",
    "operator": "class Log:\n    def __gt__(self, _):\n        open('marks', 'a').write('x')\nLog() > high",
    "property": (
        "class Lazy:\n    @property\n    def cut(self):\n        return open('marks', 'a').write('x')\n"
        "lazy = Lazy()\nprint(lazy.cut > high)"
    ),
    "inside a bare except": "try:\n    open('marks', 'a').write('x' * bool(high))\nexcept:\n    print('no')",
}
# The replay cannot track these values, and must not report them as changed outputs.
UNTRACKABLE_CASES = {
    "type of an untrackable value": "lost = rng.normal(high)\nprint(isinstance(lost, float))",
    "resampled": "print(az.extract(data, num_samples=9)['rate'].mean().item() > high)",
    "untrackable string": "text = np.format_float_scientific(high)\nprint(len(''.join([text])) > 0)",
    "mutated through a bound method": (
        "held = table.copy()\nadd = held.insert\nadd(0, 'new', 1)\nprint(held['new'].sum())"
    ),
    "made in a thread": (
        "import threading\nworker = threading.Thread(target=decide, args=[x])\nworker.start(), worker.join();"
    ),
    "changed through a view": "whole = np.zeros(2)\npart = whole[:1]\npart[0] = high\nprint(whole[0] > 0.2)",
    "pickled": "pd.Series([high]).to_pickle('a.pkl')\nprint(pd.read_pickle('a.pkl')[0] > 0.2)",
    "default of a parameter": "def above(cut=high):\n    return cut > 0.2\nprint(above())",
    "NaN among the draws": "print(az.hdi(np.append(x, np.nan))[1] > 0)",
    "multimodal": (
        "how = {'multimodal': True} if az.__version__ < '1' else {'method': 'multimodal'}\n"
        "print(az.hdi(x, **how))"
    ),
}
STATE_ASSERTIONS = """
import random
np.random.seed(1), random.seed(1)
generator, numbers = np.random.default_rng(1), iter(range(9))
kept, array, frame = [], np.zeros(1), table.copy()
big = xr.DataArray(np.zeros(2_000_000))
print(generator.normal(high), np.random.normal(high), random.gauss(high, 1))
print(next(numbers) + high)
kept.append(high)
array += high
np.add(array, high, out=array)
frame['mean'] += high
np.add(big.values, high, out=big.values)
fresh = np.random.default_rng(1)
assert generator.random() == (fresh.normal(), fresh.random())[1]
fresh = np.random.RandomState(1)
assert np.random.random() == (fresh.normal(), fresh.random_sample())[1]
assert (next(numbers), kept, array[0], big[0]) == (1, [high], 2 * high, high)
assert frame['mean'].equals(table['mean'] + high)
"""
OTHER_SOURCES = {
    "state": STATE_ASSERTIONS,
    "effect count": f"assert (marks := open('marks').read()).count('x') == {len(SIDE_EFFECT_CASES)}, marks",
    "look-up": "print(table['hdi_3%' if az.__version__ < '1' else 'eti89_lb'].iloc[0])",
    "after an unknown": "noisy = rng.normal(high)\nprint(noisy)",
    "branch with a write": "if high > 0.2:\n    print('wide')\nelse:\n    table.to_pickle('narrow.pkl')",
    "infinite loop in the replay": "while (high > 0.2) != (az.__version__ < '1'):\n    pass",
    "table": "table",
    "wrapped tables": "pd.set_option('display.width', 47, 'display.max_columns', 20)\nprint(table)",
}


@pytest.fixture(scope="module")
def replay_results(python, tmp_path_factory):
    """Return `[changed_outputs, not_replayed]` per case. The notebook's own assertions must pass."""
    directory = tmp_path_factory.mktemp("replay")
    module_source = (
        "import arviz\nCUT = 0.2\ndef report(x):\n    print('wide' if arviz.hdi(x)[1] > CUT else 'narrow')"
    )
    write_file(directory / "verdicts.py", module_source)
    sources = {name: case[0] for name, case in CHANGED_OUTPUT_CASES.items()}
    sources |= {name: case[0] for name, case in FILE_OUTPUT_CASES.items()}
    run, cells = rerun_cases(
        python,
        directory,
        {"base": SETUP_SOURCE}
        | sources
        | UNCHANGED_OUTPUT_CASES
        | SIDE_EFFECT_CASES
        | UNTRACKABLE_CASES
        | OTHER_SOURCES,
    )
    return {
        name: [
            [entry for entry in items if entry.cell == cell]
            for items in (run.changed_outputs, run.not_replayed)
        ]
        for name, cell in cells.items()
    }


@pytest.mark.parametrize("name", CHANGED_OUTPUT_CASES)
def test_replay_reports_changed_output(replay_results, name):
    changed_outputs, skipped = replay_results[name]
    assert ([(entry.old, entry.new) for entry in changed_outputs], skipped) == (
        [CHANGED_OUTPUT_CASES[name][1:]],
        [],
    )


@pytest.mark.parametrize("name", UNCHANGED_OUTPUT_CASES)
def test_replay_reports_nothing_for_unchanged_output(replay_results, name):
    assert replay_results[name] == [[], []]


@pytest.mark.parametrize("name", [*UNTRACKABLE_CASES, "named in a string", "function passed on"])
def test_untrackable_statement_is_listed_without_changed_output(replay_results, name):
    changed_outputs, skipped = replay_results[name]
    assert changed_outputs == []
    assert skipped


@pytest.mark.parametrize("name", FILE_OUTPUT_CASES)
def test_replay_tracks_changed_value_through_file_write_and_read(replay_results, name):
    (file_output, printed_output), skipped = replay_results[name]
    assert (file_output.file, file_output.decisive, skipped) == (FILE_OUTPUT_CASES[name][1], True, [])
    assert "True" in file_output.old and file_output.new == file_output.old.replace("True", "False")
    assert (printed_output.file, printed_output.old, printed_output.new) == ("", "True", "False")


def test_read_of_uncompared_file_is_listed_as_not_replayed(replay_results):
    assert {skipped.line for skipped in replay_results["pickled"][1]} == {1, 2}


def test_replay_reports_key_error_under_other_defaults(replay_results, major_version):
    [change], _ = replay_results["look-up"]
    expected = {"old": ("0.004", "KeyError: 'hdi_3%'"), "new": ("KeyError: 'eti89_lb'", "0.021")}
    assert (change.old, change.new) == expected[major_version]


def test_dependent_of_skipped_statement_is_listed_as_not_replayed(replay_results):
    changed_outputs, skipped = replay_results["after an unknown"]
    assert (changed_outputs, [entry.line for entry in skipped]) == ([], [1, 2])


def test_skipped_write_does_not_hide_changed_branch_output(replay_results):
    [change], [skipped] = replay_results["branch with a write"]
    assert (change.old, change.new, skipped.line) == ("wide", "", 4)
    assert "to_pickle" in skipped.reason


def test_non_terminating_replay_times_out(replay_results):
    assert [entry.reason for entry in replay_results["infinite loop in the replay"][1]] == [
        "its replay takes too long"
    ]


def test_changed_table_wrapping_is_not_decisive(replay_results):
    assert [output.decisive for output in replay_results["wrapped tables"][0]] == [False]


def test_changed_bounds_alone_are_not_decisive(replay_results):
    decisive = {
        name: replay_results[name][0][0].decisive
        for name in ("table", "formatted", "branch", "filter", "query")
    }
    assert decisive == {"table": False, "formatted": False, "branch": True, "filter": True, "query": True}
