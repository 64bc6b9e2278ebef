import json

import pytest

from lanewise.errors import LanewiseError
from lanewise.measurement import Setting
from lanewise_cli.main import main
from lanewise_cli.measure import parse_setting
from tests.support import X86


def test_json_has_the_answers_and_spells_nan(tmp_path, capsys):
    source = tmp_path / "scrub.c"
    source.write_text(
        "void scrub(float *restrict out, const float *in, int n) {\n"
        "  for (int i = 0; i < n; i++) out[i] = in[i] != in[i] ? 0 : 2 * in[i];\n}\n"
    )
    options = ["--format", "json", "--size", "20", "--set", "in=nan"]
    assert main(["measure", f"{source}:2", *options, "--", *X86.split(), "-ffinite-math-only"]) == 0
    data = json.loads(capsys.readouterr().out, parse_constant=pytest.fail)
    assert (data["status"], data["reason"], data["identical"]) == ("measured", None, False)
    assert isinstance(data["speedup"], float) and data["max_ulp"] == 0
    assert (data["witness"]["baseline_value"], data["witness"]["candidate_value"]) == (0, "nan")


def test_settings_are_read():
    assert parse_setting("n=3") == Setting("n", 3)
    assert parse_setting("x=-1:2.5") == Setting("x", bounds=(-1, 2.5))
    assert parse_setting("trans=T") == Setting("trans", "T")
    assert parse_setting("x=data.npy") == Setting("x", file="data.npy")
    for wrong in ("n", "=1", "n=1:2:3", "n=many"):
        with pytest.raises(LanewiseError):
            parse_setting(wrong)
