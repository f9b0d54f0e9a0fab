"""Claims in code. A line marked `!` expects AZ201 (wrong now), and `?` AZ202 (wrong after an upgrade)."""

import re

import pytest

from tests.support import build_script, run_prose_rules

MARKED_EXAMPLES = {
    "label in the call": """
        lo, hi = np.percentile(x, [3, 97], axis=0)
        az.hdi(y, 0.94)
    !   ax.fill_between(t, lo, hi, label="94% HDI")""",
    "pair in two calls": """
        lo = draws.quantile(0.05, dim="sample")
        hi = draws.quantile(q=0.95, dim="sample")
    !   print(f"95% interval: {lo} to {hi}")
        print(f"90% interval: {lo} to {hi}")""",
    "a percentage that names a bound": """
        lo, hi = np.percentile(x, [2.5, 97.5])
        table = {"CI_2.5%": lo, "CI_97.5%": hi}
        print("Upper 97.5% CI", hi)
        print(f"2.5-97.5% credible interval: {lo} {hi}")
    !   print(f"97.5% HDI: {hi}")""",
    "an integer percentage names a bound next to the opposite bound": """
        lo, hi = np.percentile(x, [5, 95])
        table = {"CI_5%": lo, "CI_95%": hi}
        plt.fill_between(t, lo, hi, label="5%–95% interval")
        plt.fill_between(t, lo, hi, label="5-95% CI")
    !   plt.fill_between(t, lo, hi, label="95% CI")
    !   print("Figure 5: 95% credible interval", lo, hi)""",
    "the upper end of an HDI is not its level": """
        lo, hi = az.hdi(x, 0.94)
    !   print(f"97% HDI: {lo} to {hi}")""",
    "an upper bound by its tail": """
        lo, hi = az.hdi(x, 0.94)
        print(f"97% HDI upper bound = {hi}")""",
    "both bounds by a wrong level": """
        lo, hi = np.percentile(x, [5, 95])
    !   print(f"95% CI lower: {lo}")
    !   print(f"95% CI upper: {hi}")""",
    "a class's docstring needs a level": """
        class Report:
            "Inherits the tools for HDI computation."
            def band(self, x):
                return np.percentile(x, [5, 95])
        class Chart:
    !       "Draws the 95% credible interval."
            def band(self, x):
                return np.percentile(x, [5, 95])""",
    "the upper column of a 90% HDI": """
        lo, hi = az.hdi(x, 0.9)
        table = {"hdi_5%": lo, "hdi_95%": hi}
    !   print(f"hdi_97% is {hi}")""",
    "a rounded level": """
        print("68.3% credible interval", np.percentile(x, [16, 84]))
        print("95% credible interval", np.percentile(x, [2.275, 97.725]))
    !   print("95% credible interval", np.percentile(x, [2, 98]))
    !   print("99.9% credible interval", np.percentile(x, [0.25, 99.75]))""",
    "an adjusted level": """
        lo, hi = np.percentile(x, [1.25, 98.75])
        print(f"Bonferroni-adjusted 95% CI: {lo} {hi}")
        print(f"one-sided 98.75% credible interval: above {lo}")
    !   print(f"95% CI: {lo} {hi}")""",
    "bounds that only trim data or set a grid": """
        lo, hi = np.percentile(x, [0.5, 99.5])
        print("95% CI", np.clip(x, lo, hi).std() * 2, x.clip(lo, hi).mean())
    !   print("95% CI", np.clip(lo, 0, 1), hi.clip(0, 1))
        grid = np.linspace(lo, hi)
        a, b = np.percentile(x, [2.5, 97.5])
        plt.fill_between(grid[(grid > a) & (grid < b)], 1, label="95% credible interval")""",
    "a number that belongs to the word before": """
        lo, hi = az.hdi(x, 0.7)
        print(f"LD50 credible interval: {lo} {hi}")
        print(f"age 50 HDI: {lo} {hi}")
        print(f"p=0.8 HDI: {lo} {hi}")
    !   print(f"the 0.8 HDI: {lo} {hi}")
    !   print(f"slope 95 HDI: {lo} {hi}")""",
    "a default that the call overrides": """
        az.hdi(x, 0.9)  # the default is a 94% HDI
    !   az.hdi(x, 0.9)  # our default is a 95% HDI
    ?   az.hdi(x)  # a 94% HDI by default
    !   np.percentile(x, [3, 97])  # the 94% HDI, as is ArviZ's default""",
    "nan forms and polars": """
        a = np.nanquantile(x, (0.03, 0.97))
    !   print("HDI", a)
        b = frame.select(pl.col("x").quantile(0.1), pl.col("x").quantile(0.9))
    !   print("90% credible interval", b)""",
    "frozen distribution": """
        law = stats.beta(2, 18)
    !   print("94% HDI:", law.interval(0.94))
    !   print("94% HDI:", law.ppf([0.03, 0.97]))
        print("94% ETI:", law.ppf(0.03), law.ppf(0.97))""",
    "HDI equals ETI for a symmetric distribution": """
        print("95% HDI:", stats.norm(0, 1).interval(0.95))""",
    "a search for the shortest interval": """
        def shortest(law, mass, tail):
            print("HDI", law.ppf([tail, mass + tail]), law.ppf(mass + tail) - law.ppf(tail))""",
    "a user-defined HDI function": """
        def hpd(x):
            return np.sort(x)[[a, b]]
        np.percentile(x, [3, 97])
        # the HPD
        hpd(x)""",
    "unknown but equal tails": """
        def band(x, prob):
            tail = (1 - prob) / 2
    !       print(f"{prob:.0%} HDI", np.quantile(x, tail), np.quantile(x, 1 - tail))""",
    "computed level": """
        MASS = 0.9
    ?   print(f"{int(0.94 * 100)}% HDI", az.hdi(x))
        print(f"{MASS * 100}% HDI", az.hdi(x, MASS))
    !   print(f"{MASS:.0%} HDI", az.hdi(x, 0.5))""",
    "loop over levels": """
        for mass, shade in zip([0.5, 0.9], shades):
            az.plot_hdi(t, y, mass, fill_kwargs={"label": f"{mass:.0%} HDI"})
    !       az.plot_hdi(t, y, 1 - mass / 2, fill_kwargs={"label": f"{mass:.0%} HDI"})""",
    "dicts and columns": """
        rows = []
        for name in names:
            rows.append({"low": np.percentile(x, 3), "high": np.percentile(x, 97), "best": az.hdi(x, 0.5)})
        table = pd.DataFrame(rows).sort_values("low")
    !   ax.hlines(table.index, table["low"], table.high, label="HDI")
        ax.plot(table["best"], label="50% HDI")""",
    "keys": """
        lo, hi = np.quantile(x, [0.03, 0.97])
    !   row = {"hdi_low": lo, "mean": m}
    !   frame["hdi_97%"] = hi
    !   frame = frame.assign(upper_hdi=hi)
    !   pd.DataFrame([(lo, hi)], columns=["HDI low", "HDI high"])
        print(row["hdi_low"], dict(hdi_prob=0.94))""",
    "the mean of a summary is no bound": """
        table = az.summary(d, ci_prob=0.5, ci_kind="eti")
        lo, hi = az.hdi(x, 0.9)
        ax.errorbar(t, table["mean"], yerr=[lo, hi], label="90% HDI")
    !   ax.plot(table.filter(regex="_[lu]b"), label="90% HDI")""",
    "title on the same axes": """
        fig, axes = plt.subplots(2)
        axes[0].set_title("90% HDI")
    !   axes[1].set_title("90% HDI")
        axes[0].fill_between(t, *az.hdi(y, 0.9).T)
        axes[1].fill_between(t, *np.quantile(y, [0.05, 0.95]))""",
    "function with a default": """
        def bounds(x, mass=0.9):
            return az.hdi(x, mass)
        print("90% HDI", bounds(x))
        print("50% HDI", bounds(x, mass=0.5))
    !   print("95% HDI", bounds(x))""",
    "label passed to a helper": """
        def band(ax, y, label):
            ax.fill_between(t, *np.percentile(y, [3, 97]), label=label)
    !   band(ax, y, "94% HDI")
        band(ax, y, "94% interval")""",
    "self attributes": """
        class Report:
            def show(self):
    !           print(f"HDI: {self.low} to {self.high}")
            def fit(self, x):
                self.low, self.high = np.percentile(x, [2.5, 97.5])""",
    "docstring and comments": """
        def spread(x):
    !       '''Return the 95% highest posterior density interval.'''
    !       # take the HDI
    !       return np.percentile(x, [2.5, 97.5])  # 95% HPD
        def other(x):
            # the 95% HDI
            return az.hdi(x, 0.95)""",
    "bare level in a legend": """
    !   ax.fill_between(t, *np.percentile(y, [5, 95]), label="95%")
        ax.fill_between(t, *np.percentile(y, [5, 95]), label="90% of runs")
        print("95% of rows are complete", np.percentile(y, [5, 95]))""",
    "bounds of unknown origin": """
        az.hdi(x, 0.5)
        ax.fill_between(t, result.low, result.high, label="94% HDI")
        print("94% HDI", effect.hdi())
        print("95% confidence interval", fit.conf_int())""",
    "either branch": """
        bounds = az.hdi(x, 0.9) if narrow else np.quantile(x, [0.05, 0.95])
        print("90% HDI", bounds)
    !   print("80% HDI", bounds)""",
    "a keyword that raises on 1.x puts no claim at risk": """
        az.plot_posterior(d, hdi_prob=0.94)  # 94% HDI
    ?   az.plot_posterior(d)  # the HDI
        az.hdi(d)  # the HDI
    ?   az.plot_hdi(t, y)  # 94% HDI""",
    "inner band of a forest plot": """
        az.plot_forest(d, hdi_prob=0.9)  # the 50% and 90% HDIs""",
    "a switch between the kinds": """
        def draw(x, kind="hdi"):
            bounds = az.hdi(x, 0.9) if kind == "hdi" else np.quantile(x, [0.05, 0.95])
            title = {"hdi": "The HDI", "eti": "The ETI"}[kind]
            if kind == "hdi":
                print("HDI", bounds, title)
            else:
                # the ETI
                print("ETI", bounds)
        draw(x)""",
    "a disabled branch is still checked": """
        SLOW = False
        if SLOW:
    !       print("94% HDI", np.percentile(x, [3, 97]))""",
    "lines gathered into a report": """
        def report(x):
            lines = [f"quartiles {np.quantile(x, [0.25, 0.75])}"]
            lines.append("| effect | 95% CI |")
            print("; ".join(lines))""",
    "wrong for one caller, unknown for another": """
        def draw(bounds):
    !       ax.fill_between(t, *bounds, label="94% HDI")
        draw(load())
        draw(az.hdi(x, 0.9))""",
    "named aggregations": """
    !   frame.agg(hdi_low=lambda s: s.quantile(0.03), top=lambda s: s.quantile(0.97))""",
    "a comment applies only to its own block": """
        def first(d):
    !       # 95% credible intervals
            az.plot_forest(d)
        def second(x):
            return np.percentile(x, [2.5, 97.5])""",
    "a label of other values": """
        print("ETI", np.percentile(x, [3, 97]))
        low, high = solve(x)
        print(f"94% HDI: {low} to {high}"); print("94% HDI:", low, high)""",
    "an HDI from a numerical solver": """
        # the HPD, starting from the tails
        guess = law.ppf([0.03, 0.97]) if quick else None
        hpd = fsolve(equal_heights, (0, 1))""",
    "sorted draws": """
        ordered, n = np.sort(x), len(x)
    !   print("90% HDI", ordered[int(0.05 * n)], ordered[int(n * 0.95) - 1])
        print("90% interval", ordered[int(0.05 * len(x))], ordered[int(0.95 * len(x))])
        y.sort()
    !   print("90% interval", y[250], y[9750])
        print("90% HDI", ordered[start], ordered[start + int(0.9 * n)])""",
    "sorted draws with tails that are not known": """
        def shade(x, alpha):
            size = len(x)
            low, high = np.sort(x)[int(alpha / 2 * size)], np.sort(x)[int(size * (1 - alpha / 2))]
    !       plt.fill_between(np.linspace(low, high), heights, label="HPD")""",
    "functions under keys": """
        extra = {
    !       "hdi_low": lambda x: np.percentile(x, 5),
            "high": lambda x: np.percentile(x, 95),
        }
    !   frame["upper_hdi"] = az.summary(d, hdi_prob=0.9, stat_funcs=extra)["high"]""",
    "knots are no interval": """
    !   # the 97% credible interval
        knots = np.quantile(year, np.linspace(0, 1, 15))
        band = np.quantile(mu, [0.055, 0.945])""",
    "a mean and deviations": """
        mean, sd = x.mean(0), np.std(x, axis=0)
    !   plt.fill_between(t, mean - sd, mean + sd, label="95% CI")
        plt.fill_between(t, mean - sd, mean + sd, label="68% HDI")
        plt.fill_between(t, mean - 2 * sd, mean + 2 * sd, label="95% credible interval")
    !   plt.errorbar(t, mean, yerr=sd, label="95% interval")
    !   print(f"90% interval: {m - 1.96 * se} to {m + 1.96 * se}")
        print(f"one end of the 95% interval: {m + 1.645 * se}")
        plt.fill_between(t, m - scaled_sd, m + scaled_sd, label="95% CI")""",
    "deviations that only set a grid": """
        grid = np.linspace(x.mean() - 3 * x.std(), x.mean() + 3 * x.std())
        plt.fill_between(grid, low, high, label="95% HDI")""",
    "indexing propagates bounds, and masking does not": """
        first, last = np.quantile(days, [0.05, 0.95]).astype(int)
    !   print("90% HDI", calendar[first], calendar.iloc[int(last)])
        print("90% HDI", solve(frame[days > first]))""",
    "a branch that the arguments decide": """
        def spread(x, how):
            if how in ("hdi", "hpd"):
                return az.hdi(x, 0.9)
            match how:
                case "wide":
                    return az.hdi(x, 0.99)
                case _:
                    return np.quantile(x, [0.05, 0.95])
    !   low, high = spread(x, "tails")  # the HDI
        low, high = spread(x, "hpd")  # the 90% HDI""",
    "a helper that is right for one caller": """
        def draw(band):
            plt.fill_between(t, band[0], band[1], label="90% HDI")
        draw(az.hdi(x, 0.9))
    !   draw(np.quantile(x, [0.05, 0.95]))""",
    "keys with a level and no interval word": """
        lo, hi = np.percentile(x, [5, 95])
    !   a = {"Lower 95%": lo,
    !        "Upper 95%": hi}
    !   b = {"ci_95": (lo, hi)}
        c = {"lower_90": lo, "ci90_upper": hi, "p95": hi}""",
    "the name of an upper tail": """
        lo, hi = np.percentile(x, [5, 95])
        row = {"lower_5": lo, "upper_95": hi}""",
    "an equals sign": """
        lo, hi = np.percentile(x, [5, 95])
    !   print(f"HDI=[{lo}, {hi}]")
        print("pass hdi=True", lo, hi)""",
    "the legend of another line": """
        plt.fill_between(t, *np.percentile(y, [5, 95]))
        plt.plot(t, theirs, label="95% HDI")
    !   plt.plot(t, mean, label="Mean with 95% HDI")
    !   plt.plot([], [], label="95% HDI")""",
    "a single percentile": """
        cut = np.percentile(rain, 99)
        print("99% credible limit", cut)
    !   print("94% HDI:")
        print(np.percentile(rain / cut, [3, 97]))""",
    "a docstring's options": """
        def span(x, mass=0.9):
            '''A 90% HDI unless told. Pass 0.5 to get the 50% HDI.'''
            return az.hdi(x, mass)
        def other(x, mass=0.9):
    !       '''The 80% HDI.'''
            return az.hdi(x, mass)
        span(x, 0.7)""",
    "a confidence interval that is ArviZ's": """
    !   # 95% confidence interval
        az.hdi(x, 0.9)""",
    "strings that are not shown": """
        text = str(np.percentile(x, [3, 97]))
        assert "94% HDI" in text, "should say 94% HDI"
        # plt.title("94% HDI")
        # see az.hdi and hdi_prob
        text.startswith("HDI")""",
}


@pytest.mark.parametrize("name", MARKED_EXAMPLES)
def test_only_marked_lines_are_reported(name, tmp_path):
    lines = MARKED_EXAMPLES[name].split("\n")
    expected = [
        ({"!": "AZ201", "?": "AZ202"}[line[4]], line_number)
        for line_number, line in enumerate(lines, 1)
        if line[4:5].strip()
    ]
    code = re.sub(r"(?m)^    [!?]", "     ", MARKED_EXAMPLES[name])
    assert run_prose_rules(tmp_path, build_script(code)) == sorted(expected)


PACKAGE_FILES = {
    "src/trial/__init__.py": "from .spread import bounds",
    "src/trial/levels.py": "MASS = 0.8",
    "src/trial/spread.py": """
        import numpy as np
        from . import levels
        def bounds(x, mass=levels.MASS):
            return np.quantile(x, [(1 - mass) / 2, (1 + mass) / 2])""",
}


@pytest.mark.parametrize(
    "import_statement",
    ["from trial import bounds", "import trial; bounds = trial.spread.bounds", "from trial.spread import *"],
)
def test_bounds_from_local_package_are_tracked_without_arviz_import(import_statement, tmp_path):
    code = f"{import_statement}\nprint('80% ETI', bounds(x))\nprint('90% interval', bounds(x))\n"
    assert run_prose_rules(tmp_path, code, files=PACKAGE_FILES) == [("AZ201", 3)]


@pytest.mark.parametrize(
    "body", ["plt.fill_between(t, band[0], band[1], label='95% HDI')", "print(f'95% HDI: {band[0]}')"]
)
def test_label_in_imported_function_is_reported_at_call_site(body, tmp_path):
    files = {"figures.py": f"import matplotlib.pyplot as plt\ndef draw(band):\n    {body}\n"}
    calls = "draw(np.percentile(x, [2.5, 97.5]))\ndraw(az.hdi(x, 0.95))\ndraw(load())"
    assert run_prose_rules(tmp_path, build_script(f"from figures import draw\n{calls}"), files=files) == [
        ("AZ201", 3)
    ]


def test_import_cycle_produces_no_findings(tmp_path):
    files = {"a.py": "from b import hdi\nfrom b import *", "b.py": "from a import hdi\nfrom a import *"}
    assert (
        run_prose_rules(
            tmp_path, build_script("from a import *\nprint('94% HDI', hdi(x), other(x))"), files=files
        )
        == []
    )


def test_figure_with_many_bands_tracks_each_distinct_interval(tmp_path):
    def build_band_call(tail_probability):
        return f"plt.fill_between(t, *np.quantile(x, [{tail_probability}, 1 - {tail_probability}], axis=0))\n"

    code = (
        build_band_call(0.1)
        + build_band_call(0.25) * 100
        + "plt.title('80% interval')\nplt.xlabel('70% interval')\n"
    )
    text = build_script(code)
    assert run_prose_rules(tmp_path, text) == [("AZ201", text.count("\n", 0, text.index("70%")) + 1)]
