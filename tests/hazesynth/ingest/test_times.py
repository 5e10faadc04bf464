from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

from hazesynth import InputError
from hazesynth.ingest.durations import parse_duration
from hazesynth.ingest.photo_times import photo_time, photo_times
from hazesynth.ingest.times import parse_times

MOMENTS = [datetime(2015, 10, day, hour, 10) for day in (9, 10, 11) for hour in (0, 6, 12, 18)]


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%dT%H:%M",
        "%Y-%m-%d %H:%M:%S.%f",
        "%Y:%m:%d %H:%M:%S",
        "%Y-%m-%d_%H-%M-%S",
        "%Y-%m-%d_%H-%M",
        "%Y_%m_%d_%H_%M",
        "%Y/%m/%d %Hh%M",
        "%Y%m%d%H%M",
        "%Y%m%dT%H%M%S",
        "%Y%m%d_%H%M",
        "%Y年%m月%d日 %H:%M",
        "%d.%m.%Y %H.%M",
        "%d. %m. %Y, %H:%M Uhr",
        "%d.%m.%y %H:%M",
        "%d/%m/%Y %H:%M",
        "%m/%d/%Y %I:%M %p",
        "%m/%d/%y %I:%M:%S%p",
        "%H:%M %d-%m-%Y",
        "%d-%b-%y %H:%M",
        "%d/%b/%Y:%H:%M:%S",
        "%A, %B %d, %Y at %I:%M %p",
        "%a %b %d %H:%M:%S CEST %Y",
    ],
)
def test_spellings_of_a_time(spelling):
    assert parse_times([moment.strftime(spelling) for moment in MOMENTS], "t")[0] == MOMENTS


@pytest.mark.parametrize(
    "text",
    [
        "2015-10-09T06:00Z",
        "2015-10-09 08:00 UTC+2",
        "2015-10-09 02:30:00-03:30",
        "2015-10-08 24:00-06",
        "Fri, 09 Oct 2015 07:00:00 +0100",
        "1444370400",
        "1444370400.25",
        "1444370400000",
        "1444370400000000000",
    ],
)
def test_times_with_a_zone(text):
    assert parse_times([text], "t")[0] == [datetime(2015, 10, 9, 6, tzinfo=UTC)]


def test_days_serials_and_what_is_no_time():
    cells = ["20151009", "42286", "42286.25", "2015100906", "06:00", "0.01", "12", "May", "2015-13-01", "1.4E+12", ""]
    day, six = date(2015, 10, 9), datetime(2015, 10, 9, 6)
    assert parse_times(cells, "t")[0] == [day, day, six, six] + [None] * 7


def test_an_open_order_of_day_and_month_needs_evidence():
    with pytest.raises(InputError, match="09 October 2015 or 10 September 2015; give --date-order"):
        parse_times(["09/10/2015"], "t")
    assert parse_times(["09/10/2015"], "t", days=[date(2015, 9, 10)]) == ([date(2015, 9, 10)], "mdy")
    assert parse_times(["09/10/2015"], "t", order="dmy")[0] == [date(2015, 10, 9)]
    assert parse_times(["09/10/2015", "09/30/2015"], "t")[0][0] == date(2015, 9, 10)


@given(st.lists(st.sampled_from([*"0129-:./T +Z", "2015", "10", "24", "Oct", "pm", "9999"])))
def test_any_text_is_a_time_or_none(pieces):
    assert isinstance(parse_times(["".join(pieces)], "t", order="dmy")[0][0], date | None)


@pytest.mark.parametrize(
    "name",
    [
        "2020-02-01-18-03.jpg",
        "cam7_20200201_1803.png",
        "cam-20200201180300.jpg",
        "PXL_20200201_180300123.jpg",
        "Shot 2020-02-01 at 06.03.00 PM.png",
        "01.02.2020_18.03.jpg",
        "cam/2020/02/01/1803.jpg",
        "2019-01-01/2020-02-01/18-03-00.jpg",
    ],
)
def test_the_time_in_a_name(name):
    assert photo_time(name) == datetime(2020, 2, 1, 18, 3)


def test_names_settle_a_short_year_together():
    paths = [Path(f"image20-02-0{day}_18-03-00-00.jpg") for day in (1, 2)]
    assert photo_times(paths) == [datetime(2020, 2, day, 18, 3) for day in (1, 2)] and photo_time(paths[0]) is None


def test_a_counter_is_not_a_clock():
    assert photo_time("IMG-20200201-WA0001.jpg") is None and photo_time("frame_000123.jpg") is None
    for names in ["20200201_0059.jpg", "20200201_0060.jpg"], ["2020-02-01/0001.jpg", "2020-02-01/0002.jpg"]:
        assert photo_times(list(map(Path, names))) == [date(2020, 2, 1)] * 2


def test_a_dated_folder_counts_only_below_the_root():
    path = Path("backup-20240105-1200/2020-02-01/a.jpg")
    assert photo_times([path], root=path.parents[1]) == [date(2020, 2, 1)]
    assert photo_times([path], root=path.parent) == [None]


def test_the_time_in_exif(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.DateTime] = "2024:01:01 00:00:00"
    exif.get_ifd(ExifTags.IFD.Exif).update({0x9003: "2020:02:01 18:03:00", 0x9011: "+01:00"})
    Image.new("RGB", (8, 8)).save(tmp_path / "a.jpg", exif=exif)
    assert photo_time(tmp_path / "a.jpg") == datetime(2020, 2, 1, 17, 3, tzinfo=UTC)


def test_durations():
    texts = {"0": 0, "90s": 90, "10min": 600, "1.5 h": 5400, "-1h30min": -5400, "+02:00": 7200, "1d": 86400}
    assert [parse_duration(text) for text in texts] == [timedelta(seconds=seconds) for seconds in texts.values()]
    for text in "10", "soon", "5 miles", "", "999999d":
        with pytest.raises(InputError):
            parse_duration(text)
