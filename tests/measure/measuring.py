"""Measuring small sources at one small size. The loop is on the line marked `<-`."""

from lanewise.api import measure_loop
from lanewise.measurement import MeasureOptions
from tests.support import FOLDER, X86, dedented


def measured(text, name="kernel.c", flags="", fix=None, folder=FOLDER, target=X86, **options):
    text = dedented(text)
    line = next(number for number, each in enumerate(text.split("\n"), 1) if "<-" in each)
    chosen = MeasureOptions(**{"sizes": (40,), "timing": False, **options})
    flags = f"{target} {flags}".split()
    return measure_loop(folder / name, line, text=text, flags=flags, fix=fix, options=chosen)


def inputs(result):
    assert result.status == "measured", result.reason
    return {each.name: each.description for each in result.inputs}


def values(listed):
    return {each.name: each.values for each in listed}
