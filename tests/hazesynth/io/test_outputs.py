import pytest

from hazesynth import OutputError
from hazesynth._io.outputs import write_output, writing_output


def test_an_earlier_output_is_replaced(tmp_path):
    write_output(tmp_path / "out.txt", "first")
    write_output(tmp_path / "out.txt", "second")
    assert (tmp_path / "out.txt").read_text() == "second"


@pytest.mark.parametrize("ours_at_first", [False, True])
def test_a_file_that_a_user_wrote_or_edited_is_kept(tmp_path, ours_at_first):
    path = tmp_path / "out.txt"
    if ours_at_first:
        write_output(path, "first")
    path.write_text("mine")
    with pytest.raises(OutputError, match="did not write"):
        write_output(path, "second")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_a_file_saved_during_the_work_is_kept(tmp_path):
    path = tmp_path / "out.txt"
    with pytest.raises(OutputError), writing_output(path) as partial:
        partial.write_text("ours")
        path.write_text("mine")
    assert path.read_text() == "mine"


def test_an_empty_file_holds_nothing_to_lose(tmp_path):
    (tmp_path / "out.txt").touch()
    write_output(tmp_path / "out.txt", "ours")
    assert (tmp_path / "out.txt").read_text() == "ours"
