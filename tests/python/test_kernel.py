import functools
import linecache
import os
import select
import signal
import subprocess
import sys
import threading
import types
from pathlib import Path

import numpy as np
import pytest
import tilesmith
from tilesmith._definition import definition

# FAULT 1 drops the last element, and 2 crashes.
SOURCE = """
__global__ void scale(const float* x, float* y, int n, float factor) {
  const long long i = 1LL * blockIdx.x * blockDim.x + threadIdx.x;
  if (FAULT == 2) __builtin_trap();
  if (i < n - (FAULT == 1)) y[i] = factor * x[i];
}
"""

MANIFEST = """
template: scale.cu
sizes: {n: 100}
arguments: {factor: {type: f32, default: 2}}
buffers:
  x: {type: f32, columns: n}
  y: {type: f32, columns: n, output: true}
parameters: {FAULT: [0, 1]}
steps: {launch: scale, grid: "ceil_div(n, 32)", block: 32, arguments: [x, y, {i32: n}, factor]}
reference: {python: ref.py:scaled}
"""


def scale(reference, faults, array=tilesmith.Array("f32", "n"), n=100):
    return tilesmith.Kernel(
        "scale",
        SOURCE,
        arguments={"x": array, "y": array, "n": n, "factor": 2.0},
        outputs="y",
        parameters={"FAULT": faults},
        grid="ceil_div(n, 32)",
        block=32,
        reference=reference,
    )


def outcomes():
    return {row["FAULT"]: row["outcome"] for row in tilesmith.trials("scale", stage="search")}


def test_a_kernel_of_python_values_is_tuned_and_called(capsys):
    sizes = set()

    def reference(x, factor):
        sizes.add(len(x))
        return factor * x

    (winner,) = tilesmith.tune(scale(reference, [2, 1, 0]), strategy="exhaustive")
    assert winner["FAULT"] == 0
    assert outcomes() == {0: "ok", 1: "wrong_result", 2: "crash"}
    assert len(sizes) > 2
    assert "n=100" in capsys.readouterr().err

    x, y = np.arange(77, dtype=np.float32), np.empty(77, np.float32)
    tilesmith.load().scale(x=x, y=y, factor=3)
    assert (y == 3 * x).all()


def test_arrays_of_data_fix_what_the_reference_cannot_vary():
    x = np.arange(100, dtype=np.float32)
    tilesmith.tune(scale(lambda x: 2 * x, [0, 1], x), trials=2)
    assert outcomes() == {0: "ok", 1: "wrong_result"}
    kernel, y = tilesmith.load().scale, np.zeros_like(x)
    kernel(x=x, y=y)
    assert (y == 2 * x).all()
    with pytest.raises(tilesmith.InputError, match="factor == 2"):
        kernel(x=x, y=y, factor=3)
    with pytest.raises(tilesmith.InputError, match=r"x has the shape \(50,\)"):
        kernel(x=x[:50], y=y[:50])


def test_a_kernel_takes_structs_variables_and_checks_of_its_own_for_each_output():
    # WAY 1 writes in another order, 2 ignores the variable, and 3 writes what `written` leaves out.
    source = """
    struct Job { const float2* x; int n; bool negates; };
    __constant__ float gain;
    __global__ void mix(Job job, float* y, float* first, float* log) {
      for (int i = 0; i < job.n; ++i) {
        const float value = (WAY == 2 ? 1 : gain) * job.x[i].y;
        y[WAY == 1 ? job.n - 1 - i : i] = job.negates ? -value : value;
      }
      first[0] = job.x[0].x;
      if (WAY == 3) first[1] = 0;
      log[0] = WAY;
    }
    """
    kernel = tilesmith.Kernel(
        "mix",
        source,
        arguments={
            "job": ["x", {"i32": "n"}, {"bool": True}],
            "y": tilesmith.Array("f32", "n", order="any", tolerance="exact"),
            "first": tilesmith.Array("f32", 2, written="index == 0"),
            "log": tilesmith.Array("f32", 1, unchecked=True),
        },
        buffers={"x": tilesmith.Array("complex64", "n")},
        sizes={"n": 40},
        variables={"gain": {"f32": 4}},
        outputs=["y", "first", "log"],
        parameters={"WAY": [0, 1, 2, 3]},
        grid=1,
        block=1,
        reference=lambda x: (-4 * x[:, 1], [x[0, 0], 0]),
    )
    (winner,) = tilesmith.tune(kernel, strategy="exhaustive")
    assert winner["unchecked"] == "log"
    found = {row["WAY"]: row["outcome"] for row in tilesmith.trials("mix", stage="search")}
    assert found == {0: "ok", 1: "ok", 2: "wrong_result", 3: "wrong_result"}


def test_ctrl_c_keeps_the_trials_and_leaves_no_process():
    def reference(x, factor):
        if len(x) == 200 and threads:
            signal.pthread_kill(threads.pop(), signal.SIGINT)
        return factor * x

    threads = [threading.get_ident()]
    with pytest.raises(KeyboardInterrupt):
        tilesmith.tune(scale(reference, [0, 1]), n=[7, 200], trials=2)
    assert [winner["n"] for winner in tilesmith.best()] == [7]
    with pytest.raises(ChildProcessError):
        os.waitpid(-1, os.WNOHANG)


@pytest.mark.parametrize(
    "reference, message",
    [
        (lambda x: 1 // 0, "test_kernel.py:[0-9]+: ZeroDivisionError"),
        (lambda x: x[1:], r"y has the shape \(100,\), but its answer has \(99,\)"),
        (lambda z: z, "missing 1 required positional argument: 'z'"),
        (lambda x: x, r"such as scale FAULT=.: \d+ of 100 elements of y are wrong"),
        (lambda x: None, "must return real numbers for y"),
    ],
)
def test_a_faulty_reference_is_explained(reference, message):
    with pytest.raises(tilesmith.JobError, match=f"(?s)^1 of 1 .* no winner.*{message}"):
        tilesmith.tune(scale(reference, [0, 1]), trials=1)


def test_a_manifest_names_a_python_reference_whose_edits_count():
    Path("scale.cu").write_text(SOURCE)
    Path("scale.yaml").write_text(MANIFEST)
    with pytest.raises(tilesmith.InputError, match="scale.yaml:10: .*ref.py"):
        tilesmith.tune("scale.yaml")
    text = "def scaled(x, factor):\n    return factor * x\n"
    Path("ref.py").write_text(text)
    Path("json.py").write_text("raise SystemExit")
    tilesmith.tune("scale.yaml", trials=2)
    assert outcomes() == {0: "ok", 1: "wrong_result"}

    Path("ref.py").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert list(tilesmith.load()) == ["scale"]
    Path("ref.py").write_text(text.replace("*", "+"))
    with pytest.warns(UserWarning, match="ref.py was edited"):
        assert list(tilesmith.load()) == []


def test_a_reference_takes_three_axes_and_gives_several_outputs():
    source = """
    __global__ void sums(const unsigned long long* x, unsigned long long* s, float* t, int h) {
      s[blockIdx.x] = 0;
      for (int i = 0; i < 3; ++i) s[blockIdx.x] += x[i * h * 4 + blockIdx.x];
      t[blockIdx.x] += 1;
    }"""
    arguments = {
        "x": tilesmith.Array("u64", [3, "h", 4], fill={"integers": [0, 2**61]}),
        "s": tilesmith.Array("u64", ["h", 4]),
        "t": tilesmith.Array("f32", "4 * h", fill="random"),
        "h": 5,
    }
    launch = {"grid": "4 * h", "block": 1, "outputs": ["t", "s"], "parameters": {}}
    kernel = tilesmith.Kernel(
        "sums",
        source,
        arguments=arguments,
        **launch,
        reference=lambda x, t: (t + 1, x.sum(0)),
    )
    tilesmith.tune(kernel)
    x, s = np.arange(24, dtype=np.uint64).reshape(3, 2, 4), np.empty((2, 4), np.uint64)
    tilesmith.load().sums(x=x, s=s, t=np.zeros(8, np.float32))
    assert (s == x.sum(0)).all()


def test_calls_of_a_reference_that_hang_are_given_up():
    hung, returned, release = [], [], threading.Event()

    def reference(x, factor):
        # The second is the first call of a new interpreter.
        if len(x) < 4 and len(hung) < 2:
            hung.append(len(x))
            returned.append(release.wait(120))
        return factor * x

    try:
        assert len(tilesmith.tune(scale(reference, [0]))) == 1
        assert (len(hung), returned) == (2, [])
    finally:
        release.set()


def test_a_second_size_leaves_the_first_winner_current():
    for n in 100, np.int32(300):
        tilesmith.tune(scale(lambda x, factor: factor * x, [0], n=n))
    assert [(row["n"], row["stale"]) for row in tilesmith.best()] == [
        (100, ""),
        (300, ""),
    ]


def times(x, factor, c):
    return c * factor * x


@pytest.mark.parametrize(
    "make",
    [
        lambda c: functools.partial(times, c=c),
        lambda c: functools.partial(times, c=np.array([c])),
        lambda c: eval(f"lambda x, factor: {c} * factor * x"),
        lambda c: lambda x, factor: c * factor * x,
        lambda c: lambda x, factor, c=c: c * factor * x,
    ],
)
def test_correcting_a_reference_clears_its_failures(make):
    with pytest.raises(tilesmith.JobError, match="wrong_result"):
        tilesmith.tune(scale(make(5), [0]))
    assert len(tilesmith.tune(scale(make(1), [0]))) == 1


# Each uses the number C by another route.
USES = [
    "K = C\ndef f(x): return K * x",
    "def g(x): return C * x\ndef f(x): return [g(each) for each in x]",
    "K = {'gain': [C]}\ndef f(x): return K['gain'][0] * x",
    "K = np.array([C])\ndef f(x): return K * x",
    "K = types.SimpleNamespace(gain=C)\ndef f(x): return K.gain * x",
    "f = (lambda k: lambda x: k[0] * x)([C])",
    "@functools.cache\ndef g(): return C\ndef f(x): return g() * x",
    "g = np.vectorize(lambda x: C * x)\ndef f(x): return g(x)",
    "class K:\n @property\n def gain(self): return C\ndef f(x): return K().gain * x",
    "class K:\n def __init__(s, k): s.k = k\n def g(s, x): return s.k * x\nf = K(C).g",
    "import helper\ndef f(x): return helper.gain() * x",
    "def f(x):\n from helper import gain\n return gain() * x",
    "import helper\ndef f(x): return helper.add(x)",
    "import helper\ndef g(m): return m.gain()\ndef f(x): return g(helper) * x",
    "class K:\n def update(s, x): return C * x\nk = K()\ndef f(x): return k.update(x)",
    "P = np.array([C])\ndef f(x, y):\n y[P[:len(x)]] = x",
    "def f(x, k=C):\n k += 1\n return k * x",
    "class K:\n def __init__(s, k): s.w = [0]; s.w[0] = k; s.w.append(k)\nf = K(C)",
]


@pytest.mark.parametrize("text", USES)
def test_what_a_reference_uses_is_part_of_its_definition(text, monkeypatch):
    def defined(c):
        helper = types.ModuleType("helper")
        exec(f"def gain(): return {c}\ndef add(x): return x + {c}", vars(helper))
        monkeypatch.setitem(sys.modules, "helper", helper)
        scope = {"__name__": "helper", "np": np, "types": types, "functools": functools}
        Path("uses.py").write_text(text.replace("C", str(c)))
        linecache.clearcache()
        exec(compile(Path("uses.py").read_text(), "uses.py", "exec"), scope)
        return definition(scope["f"])

    assert defined(2) == defined(2) != defined(3)


def test_a_references_log_and_cache_are_not_part_of_its_definition():
    class Counter:
        def __init__(self):
            self.calls = 0

        def add(self):
            self.calls += 1

    log, cache, counter = [], {}, Counter()
    note = {"in a line that does not parse alone":
        lambda x: log.append(x),
    }  # fmt: skip

    def reference(x):
        counter.add()
        [each(x) for each in note.values()]
        cache[x] = np.exp(x)

    before = definition(reference)
    reference(1)
    assert definition(reference) == before


def test_a_helper_that_is_corrected_after_the_kernel_was_made_clears_its_failures():
    scope = {"gain": lambda: 5}
    kernel = scale(eval("lambda x, factor: gain() * factor * x", scope), [0])
    with pytest.raises(tilesmith.JobError, match="wrong_result"):
        tilesmith.tune(kernel)
    scope["gain"] = lambda: 1
    assert len(tilesmith.tune(kernel)) == 1


def test_edits_of_the_modules_that_a_manifests_reference_imports_count(monkeypatch):
    files = {
        "scale.cu": SOURCE,
        "scale.yaml": MANIFEST,
        "ref.py": "import numpy\ndef scaled(x, factor):\n from own import (\n  importance,\n  ops)\n"
        " return ops.times(x, factor)  # Not an import of unused.\n",
        "own/__init__.py": "",
        "own/importance.py": "",
        "own/ops.py": "from .units import ONE\ndef times(x, y): return ONE * x * y\n",
        "own/units.py": "import sys\nsys.path.append('lib')\nfrom far import ONE\n",
        "lib/far.py": "ONE = 1\n",
        "unused.py": "",
    }
    for name, text in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    with pytest.raises(tilesmith.JobError, match="far.py would go unnoticed"):
        tilesmith.tune("scale.yaml", FAULT=0)
    monkeypatch.setenv("PYTHONPATH", os.path.abspath("lib"))
    tilesmith.tune("scale.yaml", FAULT=0)
    for name in files.keys() - {"scale.cu", "scale.yaml"}:
        Path(name).write_text(files[name] + "EDITED = True\n")
        (winner,) = tilesmith.best()
        assert (Path(name).name in winner["stale"]) == (name != "unused.py")
        Path(name).write_text(files[name])


@pytest.mark.parametrize(
    "loading",
    [
        "sys.path.append('lib')\nimportlib.import_module('far')",
        "path = 'lib/far.py'\nspec = importlib.util.spec_from_file_location('far', path)\n"
        "spec.loader.exec_module(importlib.util.module_from_spec(spec))",
    ],
)
def test_a_module_that_importlib_finds_elsewhere_is_refused(loading):
    Path("scale.cu").write_text(SOURCE)
    Path("scale.yaml").write_text(MANIFEST)
    Path("lib").mkdir()
    Path("lib/far.py").touch()
    Path("ref.py").write_text(
        f"import importlib.util, sys, tilesmith\n{loading}\nscaled = lambda x, factor: factor * x"
    )
    with pytest.raises(tilesmith.JobError, match="far.py would go unnoticed"):
        tilesmith.tune("scale.yaml", FAULT=0)


def test_a_references_definition_is_the_same_in_every_process():
    program = """if True:
        import os
        from tilesmith._definition import definition
        def outer(log, thing):
            def f(x): return x in {"a", "b", "c"} or [f(each) for each in log.append(x)] or thing
            return f
        print(definition(outer([os.getpid()], object())))"""
    Path("program.py").write_text(program)
    command = [sys.executable, "program.py"]
    texts = {subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": s}) for s in "12"}
    assert len(texts) == 1


def test_the_tuner_ends_with_a_killed_interpreter_and_keeps_the_trials():
    Path("scale.cu").write_text(SOURCE)
    Path("scale.yaml").write_text(MANIFEST)
    os.mkfifo("arrived")
    Path("ref.py").write_text("""import signal
def scaled(x, factor):
    if len(x) == 200:
        open("arrived", "w").close()
        signal.pause()
    return factor * x
""")
    program = "import tilesmith; tilesmith.tune('scale.yaml', n=[7, 200], trials=2)"
    with subprocess.Popen([sys.executable, "-c", program]) as python:
        Path("arrived").read_text()
        tuner = os.pidfd_open(
            int(Path(f"/proc/{python.pid}/task/{python.pid}/children").read_text())
        )
        python.kill()
    if not select.select([tuner], [], [], 60)[0]:
        signal.pidfd_send_signal(tuner, signal.SIGKILL)
        pytest.fail("the tuner lives on")
    assert [winner["n"] for winner in tilesmith.best()] == [7]


def test_mistakes_in_a_kernel_are_input_errors():
    with pytest.raises(tilesmith.InputError, match="x needs an axis"):
        scale(None, [0], tilesmith.Array(np.float32, []))
    with pytest.raises(tilesmith.InputError, match="an expression in a string, not <function"):
        tilesmith.tune(scale(None, lambda: [0]))


def test_failures_of_an_earlier_run_are_called_so():
    Path("gain").write_text("5")
    kernel = scale(lambda x, factor: np.loadtxt("gain") * factor * x, [0])
    with pytest.raises(tilesmith.JobError, match="wrong_result") as first:
        tilesmith.tune(kernel)
    assert "retry" not in str(first.value)
    Path("gain").write_text("1")
    with pytest.raises(tilesmith.JobError, match="earlier run.*retry=True"):
        tilesmith.tune(kernel)
    assert len(tilesmith.tune(kernel, retry=True)) == 1
