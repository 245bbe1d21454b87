"""Timed sections. Each yields the rows of one table, header first."""

import sys
import tempfile
import time
from pathlib import Path

import shapes
from harness import HERE, PUBLIC, WORK, peer, planted_file, public, rsql, verdict

MILLION = 1_000_000
SIDE_BY_SIDE = ["job", "rsql", "scikit-rough", "columns (rsql, peer)", "times faster", "target", ""]
BUDGET = ["job", "rsql", "answer", "target", ""]
REFERENCE = [
    "zoo",
    "vote",
    "lymphography",
    "tic-tac-toe",
    "kr-vs-kp",
    "mushroom",
    "soybean-large",
    "breast-cancer-ljubljana",
    "spect",
    "dermatology",
    "audiology",
    "letter",
]


def _versus(job, ours, theirs, factor, gigabytes=None):
    speedup = theirs.seconds / ours.seconds
    lengths = f"{len(ours.answer['attributes'])}, {len(theirs.answer['attributes'])}"
    target = f"{factor}x" + (f", {gigabytes} GB" if gigabytes else "")
    met = speedup >= factor and ours.gigabytes <= (gigabytes or ours.gigabytes)
    return [job, ours, theirs, lengths, f"{speedup:.1f}", target, verdict(met)]


def _within(job, run, answer, seconds=None, gigabytes=None):
    target = ", ".join(f"{limit:.3g} {unit}" for limit, unit in ((seconds, "s"), (gigabytes, "GB")) if limit)
    met = run.seconds <= (seconds or run.seconds) and run.gigabytes <= (gigabytes or run.gigabytes)
    return [job, run, answer, target, verdict(met)]


def _on_public(command, name, *options):
    path, decision = public(name)
    return rsql(command, path, "-d", decision, *options, *(["--ignore", "animal"] if name == "zoo" else []))


def _auto(path, *options):
    return rsql("reduct", path, "-d", "decision", *options)


def reduct():
    yield SIDE_BY_SIDE
    for noise, kind in ((0.0, "clean"), (0.02, "noisy")):
        path, _ = planted_file(MILLION, noise=noise)
        yield _versus(f"`auto`, planted 1M × 50, {kind}", _auto(path, "--as-is"), peer("gini_impurity", path), 5)
    path, _ = planted_file(MILLION)
    ours = _auto(path, "--as-is", "--method", "greedy", "--measure", "granularity")
    yield _versus("`greedy` by granularity, planted 1M × 50", ours, peer("conflicts_count", path), 4)
    for name in ("mushroom", "kr-vs-kp", "connect-4", "leukemia-discrete") if PUBLIC.is_dir() else ():
        yield _versus(
            f"`auto`, {name}", _on_public("reduct", name, "--as-is"), peer("gini_impurity", public(name)[0]), 2
        )


def large():
    yield SIDE_BY_SIDE
    path, _ = planted_file(10 * MILLION)
    theirs = peer("gini_impurity", path)
    yield _versus("`auto`, planted 10M × 50, clean", _auto(path, "--as-is"), theirs, 20, 2)
    ours = _auto(path, "--as-is", "--connect", "spark:local-cluster[2,1,2048]")
    row = _versus(f"the same on Spark `local-cluster[2,1,2048]`, in {ours.answer['queries']} queries", ours, theirs, 1)
    met = ours.seconds < theirs.seconds and ours.answer["queries"] <= 60
    yield [row[0], f"{ours.seconds:.1f} s", *row[2:5], "1x, 60 queries", verdict(met)]
    path, _ = planted_file(10 * MILLION, noise=0.02)
    yield _versus("`auto`, planted 10M × 50, noisy", _auto(path, "--as-is"), peer("gini_impurity", path), 20, 2)


def postgres():
    import psycopg
    import pyarrow.csv
    import pyarrow.parquet

    sys.path.append(str(HERE.parent))
    from tests.support import servers

    yield SIDE_BY_SIDE
    table = pyarrow.parquet.read_table(planted_file(MILLION)[0])
    with servers.postgres() as url:
        with psycopg.connect(url, autocommit=True) as db:
            db.execute(f"CREATE TABLE planted ({', '.join(f'{name} integer' for name in table.column_names)})")
            text = pyarrow.BufferOutputStream()
            pyarrow.csv.write_csv(table, text)
            with db.cursor().copy("COPY planted FROM STDIN (FORMAT csv, HEADER)") as copy:
                copy.write(memoryview(text.getvalue()))
            db.execute("VACUUM ANALYZE planted")
        ours = _auto("planted", "--as-is", "--connect", url)
        job = f"`auto`, planted 1M × 50, in {ours.answer['queries']} queries"
        yield _versus(job, ours, peer("gini_impurity", url, "planted"), 2)


def memory():
    yield BUDGET
    if PUBLIC.is_dir():
        run = _on_public("reduct", "kddcup99-10pct", "--as-is")
        yield _within("`auto`, kddcup99", run, f"{len(run.answer['attributes'])} columns", gigabytes=1)
    path, relevant = planted_file(100 * MILLION, 20)
    run = _auto(path, "--as-is", "--memory-limit", "4GB")
    found = "the planted columns" if run.answer["attributes"] == relevant else "other columns"
    yield ["`auto`, planted 100M × 20, `--memory-limit 4GB`", run, found, "finishes", verdict(True)]


def search():
    yield BUDGET
    if PUBLIC.is_dir():
        for name, seconds in (("mushroom", 2), ("letter", 7), ("dermatology", 9), ("audiology", 9)):
            run = _on_public("reducts", name, "--as-is")
            yield _within(f"all reducts, {name}", run, _listed(run), seconds)
        proofs = [_on_public("reduct", name, "--as-is", "--method", "shortest") for name in REFERENCE]
        proven = f"{sum(run.answer['optimal'] for run in proofs)} of 12 proven"
        yield _within("`shortest`, the slowest of twelve tables", max(proofs), proven, 5)
        bred = [_on_public("reduct", name, "--as-is", "--method", "genetic") for name in REFERENCE]
        reached = sum(
            len(a.answer["attributes"]) == len(b.answer["attributes"]) for a, b in zip(proofs, bred, strict=True)
        )
        yield [
            "`genetic`, the slowest of the same",
            max(bred),
            f"{reached} of 12 shortest",
            "11 of 12",
            verdict(reached >= 11),
        ]
        run = _on_public("reducts", "leukemia-discrete", "--as-is", "--method", "genetic")
        yield _within("`genetic`, leukemia", run, _listed(run), 30)
    for noise, kind in ((0.0, "clean"), (0.02, "noisy")):
        run = rsql("reducts", planted_file(MILLION, 20, noise)[0], "-d", "decision", "--as-is")
        yield _within(f"all reducts, planted 1M × 20, {kind}", run, _listed(run), 60)
        path, relevant = planted_file(MILLION, noise=noise)
        run, budget = _auto(path, "--as-is", "--method", "robust"), 2 * _auto(path, "--as-is").seconds
        found = "the planted columns" if run.answer["attributes"] == relevant else "other columns"
        yield _within(f"`robust`, planted 1M × 50, {kind}, against twice `auto`", run, found, budget)
    run = _auto(shapes.shaped("gappy", shapes.gappy, 200_000), "--missing", "any")
    yield _within("`--missing any`, 200,000 × 20", run, f"{len(run.answer['attributes'])} columns", 60)


def _listed(run):
    return f"{len(run.answer['reducts']):,}, {'complete' if run.answer['complete'] else 'not complete'}"


def binning():
    def cuts(run):
        return f"{sum(map(len, run.answer['cuts'].values())):,} cuts"

    yield BUDGET
    if PUBLIC.is_dir():
        run = _on_public("discretize", "letter", "--method", "global")
        yield _within("global cuts, letter (RoughSets: 3.3 s)", run, cuts(run), 3.3 / 2)
    run = rsql("discretize", shapes.shaped("floats", shapes.floats, 10 * MILLION), "-d", "decision", "--method", "mdl")
    yield _within("MDL, 10M × 20 floats", run, cuts(run), 15, 2)
    path, _ = planted_file(10 * MILLION)
    yield _within(
        "`reduct` with defaults, planted 10M × 50, against 1.5 × `--as-is`",
        _auto(path),
        "",
        1.5 * _auto(path, "--as-is").seconds,
    )


def rules():
    yield BUDGET
    for name, stated in (("mushroom", 3.5), ("kr-vs-kp", 11), ("nursery", 20)) if PUBLIC.is_dir() else ():
        run = _on_public("rules", name, "--as-is", "--method", "lem2")
        yield _within(f"LEM2, {name} (RoughSets: {stated} s)", run, f"{len(run.answer['rules'])} rules", stated / 2)
    with tempfile.TemporaryDirectory(dir=WORK) as folder:
        model = Path(folder, "model.json")
        for rows, seconds, gigabytes in ((1, 20, None), (10, 60, 2)):
            path, _ = planted_file(rows * MILLION, 20, 0.02)
            run = rsql("rules", path, "-d", "decision", "--save", model)
            yield _within(
                f"`auto`, noisy planted {rows}M × 20", run, f"{len(run.answer['rules'])} rules", seconds, gigabytes
            )
        run = rsql("predict", path, "--model", model, "-o", Path(folder, "out.parquet"), format=None)
        yield _within("`predict`, 10M rows, Parquet to Parquet", run, "", 15)


def analyze():
    def cut(run):
        return "cut short: " + "; ".join(run.answer["cut_short"]) if run.answer["cut_short"] else "whole"

    yield BUDGET
    yield _within("`rsql --help`", rsql("--help", format=None), "", 0.3)
    run = rsql("analyze", shapes.shaped("mixed", shapes.mixed, 1000), "-d", "decision")
    yield _within("`analyze`, mixed types, 1,000 × 30", run, cut(run), 2)
    for name, seconds in (("credit-german", 2), ("adult", 10)) if PUBLIC.is_dir() else ():
        run = _on_public("analyze", name)
        yield _within(f"`analyze`, {name}", run, cut(run), seconds)
    run = rsql("analyze", shapes.shaped("mixed", shapes.mixed, 10 * MILLION), "-d", "decision")
    yield _within("`analyze`, mixed types, 10M × 30", run, cut(run), 90, 3)


def _sweep_jobs(path):
    import pyarrow.parquet

    some = [name for name in pyarrow.parquet.read_schema(path).names if name in ("c0", "c1", "c2")]
    return {
        "analyze": {},
        "measure": {},
        "partition": {"attributes": some, "limit": 1000},
        "approximate": {"concept": "c0 = c1"},
        "significance": {},
        "core": {},
        "reduct": {},
        "reducts": {"limit": 20},
        "check": {"attributes": some},
        "discretize": {},
        "rules": {},
        "predict": {},
        "evaluate": {"folds": 2},
    }


def sweep(only=None):
    """Through Python, where no start-up time flatters the ratio. Each call opens the file afresh."""
    import rsql as library

    columns = {}
    for shape, (make, rows) in shapes.SHAPES.items():
        times = {}
        for path in (shapes.shaped(shape, make, count) for count in (rows, 10 * rows) if only in (None, shape)):
            model = None
            for command, options in _sweep_jobs(path).items():
                started = time.perf_counter()
                with library.table(path, "decision") as table:
                    try:
                        result = (
                            table.predict(model).to_arrow()
                            if command == "predict"
                            else getattr(table, command)(**options)
                        )
                    except library.InputError:
                        continue  # nothing to discretize
                model = result if command == "rules" else model
                times.setdefault(command, []).append(time.perf_counter() - started)
        if times:
            columns[f"{shape}, {rows:,} rows"] = times
    yield ["command", *columns]
    for command in _sweep_jobs(path):
        pairs = [times.get(command) for times in columns.values()]
        cells = [
            f"{pair[0]:.2f} → {pair[1]:.2f}" + " **missed**" * (pair[1] > 12 * pair[0]) if pair else ""
            for pair in pairs
        ]
        yield [f"`{command}`", *cells]
