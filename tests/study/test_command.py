import json

import pytest
from matplotlib.image import imread
from typer.testing import CliRunner

import perimeter
from perimeter.cli.main import app
from perimeter.core.errors import InputError
from tests.study.support import example_fields_db, read_rows, write_fields, write_screener
from tests.support import run_command


def invoke(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False, env={"COLUMNS": "120"}).stdout


def test_the_fixed_options_give_the_fixed_json(fields):
    options = ["--repeats", 3, "--fp", 0.1, "--fn", 0.02, "--seed", 5, "--workers", 2, "--json"]
    done = run_command(
        "simulate", "--fields", fields, "--strategy", "zest", "--strategy", "zest:stop_value=3", *options
    )
    strict, loose = json.loads(done.stdout)
    assert (strict["strategy"], loose["strategy"], strict["tests"]) == ("zest", "zest:stop_value=3", 18)
    assert loose["presentations"] < strict["presentations"]
    assert strict["mae"] == perimeter.simulate(fields, "zest", repeats=3, fp=0.1, fn=0.02, seed=5)[0].mae


def test_the_table_rows_and_plots_keep_users_text_as_text(tmp_path):
    path = write_fields(tmp_path / "[red]$^^$.csv", example_fields_db(1), keys=[("=1+1", "OD")])
    outputs = ["--csv", tmp_path / "tests.csv", "--plots", tmp_path / "plots"]
    table = invoke("simulate", "--fields", path, "--strategy", "zest", "--repeats", 9, *outputs)
    assert path.stem in table
    assert f"{perimeter.simulate(path, 'zest', repeats=9)[0].mae:.2f}" in table
    assert read_rows(tmp_path / "tests.csv")[0]["patient"] == "'=1+1"
    for name in ("by-sensitivity", "by-edge", "against-presentations"):
        pixels = imread(tmp_path / "plots" / f"error-{name}.png")
        assert (pixels[..., 2] - pixels[..., 0] > 0.4).sum() > 50  # the first strategy's blue


def test_a_study_file_finds_its_fields_beside_it(fields, tmp_path):
    path = tmp_path / "study.toml"
    path.write_text('repeats = 9\nstrategies = ["zest"]\ncohorts = [{fields = "clinic.csv"}]', encoding="utf-8")
    assert json.loads(invoke("simulate", "--study", path, "--repeats", 2, "--json"))[0]["tests"] == 12


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--fp", 5], "fp: Input should be less than or equal to 1"),
        (["--fp", 0.6, "--fn", 0.6], "add up to more than 1"),
        (["--repeats", 0], "repeats"),
        (["--seed", -1], "seed"),
        (["--workers", 0], "workers"),
        (["--henson", "X"], "choose N, G, C"),
        (["--change", "worse"], "choose stable, scotoma"),
        (["--strategy", "zest"], "two strategies are called zest"),
        (["--strategy", "zset"], "not among the installed strategies"),
        (["--set", "stop=1"], "unknown key stop"),
        (["--strategy", "z-gauss"], "needs an earlier test"),
        (["--plots", "clinic.csv"], "need a folder"),
        (["--csv", "clinic.csv"], "holds this study's fields"),
        (["--csv", "nowhere/tests.csv"], "a folder that exists"),
        (["--study", "study.toml"], "already names"),
    ],
)
def test_mistakes_are_named(fields, monkeypatch, arguments, message):
    monkeypatch.chdir(fields.parent)
    with pytest.raises(InputError, match=message):
        invoke("simulate", "--fields", fields, "--strategy", "zest", *arguments)


def test_the_rows_never_replace_a_strategys_file(fields, tmp_path):
    screener = write_screener(tmp_path)
    with pytest.raises(InputError, match="another file"):
        perimeter.simulate(fields, screener, csv=screener)
