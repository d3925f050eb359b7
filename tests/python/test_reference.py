import functools
import linecache
import os
import subprocess
import sys
import threading
import types
from pathlib import Path

import numpy as np
import pytest
import tilesmith
from scaling import MANIFEST, SOURCE, outcomes, scale
from tilesmith._definition import definition


@pytest.mark.parametrize(
    "reference, message",
    [
        (lambda x: 1 // 0, "test_reference.py:[0-9]+: ZeroDivisionError"),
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
