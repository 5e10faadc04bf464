import csv
import statistics

import pytest

import visor
from hazesynth import InputError, OutputError

GRID = visor.Grid(
    epochs=1,
    backbones=["tiny"],
    methods=["visor", "mocnn"],
    neighbours=[1, 25],
    train_fractions=[0.4, 1.0],
    seeds=[0, 1],
)


@pytest.fixture(scope="module")
def compared(small_indf, tmp_path_factory):
    out = tmp_path_factory.mktemp("comparison")
    return out, visor.compare(small_indf.path, out, GRID)


def test_k_needs_no_training_of_its_own(compared):
    out, rows = compared
    assert len(rows) == 12 and len(list((out / "runs").iterdir())) == 8
    assert len(list(csv.DictReader((out / "results.csv").read_text().splitlines()))) == 12
    by_k = [[row["level_mae"] for row in rows if row["neighbours"] == k] for k in (1, 25)]
    assert by_k[0] != by_k[1]


def test_the_table_gives_each_runs_own_scores_as_mean_and_spread(compared):
    out, _ = compared
    runs = out.glob("runs/tiny-mocnn-*-share1.0-*")
    scores = [100 * visor.evaluate(visor.load(run)).summary()["accuracy"] for run in runs]
    row = f"| mocnn on tiny | {statistics.mean(scores):.1f}% ± {statistics.stdev(scores):.1f} |"
    assert row in (out / "tables.md").read_text(encoding="utf-8")
    assert len(list(out.glob("figure*.png"))) == 4


def test_a_comparison_resumes_without_training_again(compared, small_indf):
    (out, rows), stages = compared, set()
    assert visor.compare(small_indf.path, out, GRID, progress=lambda stage, *_: stages.add(stage)) == rows
    assert "Training" not in stages


def test_a_table_that_was_edited_is_not_overwritten(small_indf, tmp_path):
    grid = visor.Grid(epochs=1, backbones=["tiny"], methods=["interval"])
    visor.compare(small_indf.path, tmp_path, grid)
    (tmp_path / "tables.md").write_text("my notes")
    with pytest.raises(OutputError, match=r"tables\.md: holds something"):
        visor.compare(small_indf.path, tmp_path, grid)
    assert (tmp_path / "tables.md").read_text() == "my notes"


def test_other_folders_are_left_alone(compared, rooms, tmp_path):
    (tmp_path / "tables.md").touch()
    for out in (compared[0], tmp_path):
        with pytest.raises(OutputError, match="another --out"):
            visor.compare(rooms.path, out, GRID)


@pytest.mark.parametrize(("grid", "words"), [(visor.Grid(), "regression"), (visor.Grid(seeds=range(999)), "1000")])
def test_a_grid_that_cannot_finish_never_starts(grid, words, levels_only, tmp_path):
    with pytest.raises(InputError, match=words):
        visor.compare(levels_only.path, tmp_path / "out", grid)
    assert not (tmp_path / "out").exists()


def test_a_closed_form_stands_beside_the_ranking_loss_in_metres(metric, tiny_dinov2, tmp_path, monkeypatch):
    monkeypatch.setattr("visor.backbones.pooled.PooledDinov2.pretrained", str(tiny_dinov2))
    grid = visor.Grid(epochs=1, backbones=["tiny"], methods=["ordinal", "visor"], train_fractions=[0.5, 1.0])
    rows = visor.compare(metric.path, tmp_path, grid, fog_below=500)
    assert [row["backbone"] for row in rows] == ["dinov2_pooled"] * 2 + ["tiny"] * 2
    (run,) = tmp_path.glob("runs/*-ordinal-*-share1.0-*")
    scores = visor.evaluate(visor.load(run), fog_below=500).summary()
    tables = (tmp_path / "tables.md").read_text(encoding="utf-8")
    assert f"| ordinal on dinov2_pooled | {scores['log_mae']:.3f} |" in tables and rows[1]["csi"] == scores["csi"]
    assert f"a log error of {scores['baseline']['log_mae']:.3f}. Fog is under 500 m" in tables

    visor.compare(metric.path, tmp_path, visor.Grid(methods=["ordinal"]))
    assert not (tmp_path / "figure7-curves.png").exists()
