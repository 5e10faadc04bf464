import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

VALUES = [0.5, 0.75, 1.25, 1.5, 2.25, 8.5]


def test_without_a_file_it_shows_the_papers_figure(hazesynth_cli, tmp_path):
    result = hazesynth_cli.json("equidist", "--bins", 10, "--plot", tmp_path / "plot.png")
    assert result["after"] == [100] * 10 and sum(result["before"]) == 1000 and result["before"] != result["after"]
    assert Image.open(tmp_path / "plot.png").width > 500
    lines = hazesynth_cli("equidist", "--bins", 10).stdout.splitlines()
    assert len(lines) == 12 and all("█" in line and line.endswith("100") for line in lines[1:11])


def test_an_array_keeps_its_shape_dtype_and_range(hazesynth_cli, tmp_path):
    values = (5 + 3 * np.random.default_rng(0).random((20, 30)) ** 3).astype(np.float32)
    np.save(tmp_path / "in.npy", values)
    hazesynth_cli.json("equidist", "--bins", 6, tmp_path / "in.npy", "--out", tmp_path / "out.npy")
    flat = np.load(tmp_path / "out.npy")
    assert (flat.shape, flat.dtype) == (values.shape, values.dtype)
    assert np.histogram(flat, 6, (values.min(), values.max()))[0].tolist() == [100] * 6


@pytest.mark.parametrize(
    ("top", "mark", "end"),
    [
        ("", ".", "\n"),
        ("", ",", "\n"),
        ("2015 depths\n", ".", "\n"),
        ("depth,note\n", ".", ",ok\n"),
        ("\ufeffMy depths, 2015\n\nmetres\n", ",", ";\r\n\r\n"),
    ],
)
def test_a_text_column(hazesynth_cli, tmp_path, top, mark, end):
    (tmp_path / "in.csv").write_bytes((top + "".join(f" {v}".replace(".", mark) + end for v in VALUES)).encode())
    result = hazesynth_cli.json("equidist", "--bins", 2, tmp_path / "in.csv", "--out", tmp_path / "out.csv")
    assert (result["edges"], result["before"], result["after"]) == ([0.5, 4.5, 8.5], [5, 1], [3, 3])
    again = hazesynth_cli.json("equidist", "--bins", 2, tmp_path / "out.csv", "--range", 0.5, 8.5)
    assert (again["before"], again["moved"]) == ([3, 3], 0)


@pytest.mark.parametrize(
    ("text", "edges"),
    [(",depth\n,5\n,7\n", [5, 7]), ('"1,5"\n"2,5"\n', [1.5, 2.5]), ("m\n850\n1 250\n", [850, 1250])],
)
def test_marks_that_are_plain_in_their_place(hazesynth_cli, tmp_path, text, edges):
    (tmp_path / "in.csv").write_text(text)
    assert hazesynth_cli.json("equidist", "--bins", 1, tmp_path / "in.csv")["edges"] == edges


def test_a_depth_png_keeps_its_order_and_its_zeros(hazesynth_cli, tmp_path):
    depth = (700 + 9000 * np.random.default_rng(0).random((40, 50)) ** 4).astype(np.uint16)
    depth[:10] = 0
    Image.fromarray(depth).save(tmp_path / "in.PNG")
    result = hazesynth_cli.json("equidist", "--bins", 10, tmp_path / "in.PNG", "--out", tmp_path / "out.png")
    flat = np.asarray(Image.open(tmp_path / "out.png"))
    assert result["after"] == [150] * 10 and flat.dtype == np.uint16 and np.array_equal(flat == 0, depth == 0)
    assert (np.diff(flat.ravel()[np.lexsort((flat.ravel(), depth.ravel()))].astype(int)) >= 0).all()


@pytest.mark.parametrize(
    ("name", "text", "options", "message"),
    [
        ("x.txt", "1\n2\nthree\n", [], "line 3"),
        ("x.txt", "nan\n1\n2\n", [], "line 1"),
        ("x.txt", "id,value\n1,53\n2,17\n", [], "two columns"),
        ("x.txt", "0.5,1.5\n0.7,2.5\n", [], "2 columns of numbers"),
        ("x.txt", "depth\n#DIV/0!\n1\n2\n", [], "line 2"),
        ("x.txt", "depth\nabout 0.5\n1\n2\n", [], "line 2"),
        ("x.txt", "1,250\n2,30\n3,45\n", [], "two columns"),
        ("x.txt", "Depths\n1,53\n2,17\n3,28\n", [], "two columns"),
        ("x.txt", "7,53\n2,17\n40,28\n", [], "two columns"),
        ("x.txt", "1,250.5\n2,300.25\n", [], "two columns"),
        ("x.txt", "1 250\n2 300\n3 450\n", [], "two columns"),
        ("x.txt", "a,1\nb,1,250\nc,3\n", [], "2 columns of numbers"),
        ("x.txt", "place,depth\na,1\nb,2\nGrand total:,3\n", [], "line 4: seems to be a total"),
        ("x.txt", "Median;2\na;1\nb;3\n", [], "line 1: seems to be a total"),
        ("x.txt", "a,1\nb,2\nc,4\n合計,7\n", [], "line 4: seems to be a total"),
        ("x.txt", "1\n2\n4\n\n7\n", [], "line 5: seems to be a total"),
        *[
            ("x.txt", f"depth\n{first}\n1\n2\n", [], "line 2")
            for first in (">10000", "10+", "12 m", "-", "5-10", "NaN,5")
        ],
        ("x.txt", "", [], "no column of numbers"),
        ("x.txt", "4\n4\n", [], "--range"),
        ("x.txt", "1\n5\n", ["--range", 0, 2], "outside the range"),
        ("x.npy", "junk", [], "not a .npy"),
        ("x.png", "junk", [], "not an image"),
    ],
)
def test_bad_files(hazesynth_cli, tmp_path, name, text, options, message):
    (tmp_path / name).write_text(text)
    error = hazesynth_cli.error("equidist", "--bins", 2, tmp_path / name, *options)
    assert name in error and message in error


def test_the_input_is_never_overwritten(hazesynth_cli, tmp_path):
    (path := tmp_path / "x.txt").write_text("1\n2\n9\n")
    assert "is an input" in hazesynth_cli.error("equidist", path, "--out", path)
    assert path.read_text() == "1\n2\n9\n"


@pytest.mark.parametrize(("mine", "other"), [("--out", "--plot"), ("--plot", "--out")])
def test_a_file_of_the_users_is_kept_and_nothing_else_is_written(hazesynth_cli, tmp_path, mine, other):
    paths = {"--out": tmp_path / "flat.npy", "--plot": tmp_path / "plot.svg"}
    arguments = "equidist", mine, paths[mine], other, paths[other]
    paths[mine].write_text("mine")
    assert "did not write" in hazesynth_cli.error(*arguments)
    assert paths[mine].read_text() == "mine" and not paths[other].exists()
    paths[mine].unlink()
    for seed in (0, 1):  # its own outputs are replaced
        hazesynth_cli.json(*arguments, "--seed", seed)


def test_output_that_cannot_encode_the_bars_still_gets_the_result(hazesynth_cli):
    result = CliRunner(charset="cp1252").invoke(hazesynth_cli.main, ["equidist"], catch_exceptions=False)
    assert result.exit_code == 0 and "values moved" in result.stdout
