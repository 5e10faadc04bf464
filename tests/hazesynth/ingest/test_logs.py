from datetime import datetime, timedelta

import pytest

from hazesynth import InputError

TIMES = [datetime(2020, 3, day, hour, 2) for day in (1, 2) for hour in (0, 9, 15)]
METRES = [100 * (index + 1) for index in range(len(TIMES))]


@pytest.fixture(scope="module")
def photos(tmp_path_factory, put_photos):
    return put_photos(tmp_path_factory.mktemp("photos"), [f"{time:%Y%m%d_%H%M}.jpg" for time in TIMES])


def log(header="time,mor_m", row="{time:%Y-%m-%d %H:%M},{metres}", hours=0):
    """A reading 2 minutes before each photo, and a decoy 8 minutes after it."""
    rows = [
        row.format(time=time + timedelta(hours=hours, minutes=minutes), metres=metres + extra)
        for time, metres in zip(TIMES, METRES, strict=True)
        for minutes, extra in ((8, 5000), (-2, 0))
    ]
    return "\n".join([header, *rows]) + "\n"


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (log(), {}),
        (log("Date;Time;MOR (m)", "{time:%d/%m/%Y;%H:%M};{metres}"), {}),
        (log("Date,Time,MOR (m)", "{time:%m/%d/%Y,%I:%M %p},{metres}"), {}),
        (log("date,time,mor_m", "{time:%Y%m%d},{time.hour}{time:%M},{metres}"), {}),
        (log("date,hour,minute,mor_m", "{time:%Y-%m-%d},{time.hour},{time.minute},{metres}"), {}),
        (log("Year,Month,Day,Hour,Minute,mor_m", "{time:%Y,%m,%d},{time.hour},{time.minute},{metres}"), {}),
        (log("Date/Time (LST),Year,Month,Day,Time (LST),vis_m", "{time:%Y-%m-%d %H:%M,%Y,%m,%d,%H:%M},{metres}"), {}),
        (log("date time   mor_m", "{time:%Y-%m-%d %H:%M}   {metres}"), {}),
        (log("station,valid,mor_m", "EHAM,{time:%Y-%m-%dT%H:%MZ},{metres}"), {}),
        (log("a,b,mor_m", "{time:%Y-%m-%d,%H:%M},{metres}"), {"time_column": "a,b"}),
        (log("date,time,mor_m", "{time:%Y-%m-%d,%H:%M},{metres}").replace("2020-03-01", "43891"), {}),
        (log("Reading date,Sunrise,Heure,mor_m", "{time:%Y-%m-%d},07:10,{time:%H:%M},{metres}"), {}),
        (log("time,mor_m\nTS,m") + "Mean,400\n", {}),
        (log(hours=-1), {"clock_offset": "-1h"}),
        (log("time_utc,mor_m", hours=-1), {"time_zone": "Europe/Oslo"}),
    ],
)
def test_each_photo_takes_the_nearest_reading(photos, run, text, options):
    result = run(photos, text, **options)
    assert result.column("visibility") == METRES and result.column("reading_gap_s") == [120] * 6
    assert "Matched 6 of 6 photos" in result.notes and "2 min at most" in result.notes


def test_a_zone_on_one_side_only_is_pointed_out(photos, run):
    assert "log are in UTC, and those of the photos are taken to be so" in run(photos, log("time_utc,mor_m")).notes


def test_photos_without_one_near_reading_are_left_out(photos, run):
    text = log().replace(",100\n", ",M\n") + "2020-03-01 09:00,250\n"
    assert run(photos, text).column("visibility") == [5100, *METRES[2:]]
    result = run(photos, text, max_gap="5min")
    assert result.column("visibility") == METRES[2:]
    assert "within 5 min (--max-gap): 1 (20200301_0002.jpg)" in result.notes
    assert "two different readings: 1 (20200301_0902.jpg)" in result.notes


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (log(hours=2), "nearest is 1.97 h away.*--clock-offset"),
        (log(row="{time:%Y-%m-%d},{metres}"), "no time of day"),
        (log() + log().replace("00\n", "50\n"), "several sensors, give --group-column"),
        (log("time,mor_m,site", "{time},{metres},a\n{time},50,b"), "no photo's folder or name tells"),
        (log("n,mor_m", "1,{metres}"), "--file-column or --time-column"),
    ],
)
def test_logs_that_cannot_be_joined(photos, run, text, message):
    with pytest.raises(InputError, match=message):
        run(photos, text)


@pytest.mark.parametrize("pattern", ["{}/{:%Y/%m/%d/%H%M}.jpg", "{}_{:%Y%m%d%H%M}.jpg", "{1:%F_%H%M}-{0}-hd.jpg"])
def test_each_camera_takes_its_own_readings(tmp_path, put_photos, run, pattern):
    put_photos(tmp_path, [pattern.format(camera, time) for camera in ("east", "north", "west") for time in TIMES])
    result = run(tmp_path, log("time,camera,mor_m", "{time},North,{metres}\n{time},East,{metres}.5"))
    expected = {("East", metres + 0.5) for metres in METRES} | {("North", metres) for metres in METRES}
    assert set(zip(result.column("camera"), result.column("visibility"), strict=True)) == expected
    assert result.column("group") == result.column("camera")
    assert "photos of no camera in the log: 6" in result.notes


def test_a_logs_row_numbers_do_not_pass_for_photos(tmp_path, put_photos, run):
    with pytest.raises(InputError, match="only count a log's rows"):
        run(put_photos(tmp_path, ["1.jpg", "2.jpg"]), "record,time,mor_m\n1,2020-03-01,100\n2,2020-03-02,200\n")


def test_a_camera_without_readings_does_not_take_anothers(tmp_path, put_photos, run):
    east = put_photos(tmp_path / "east", [f"{time:%Y%m%d_%H%M}.jpg" for time in TIMES])
    with pytest.raises(InputError, match=r"has readings for 1 \(north\)"):
        run(east, log("time,camera,mor_m", "{time},north,{metres}\n{time},east,"))


def test_readings_that_pile_up_at_the_top_are_bounds(photos, run):
    text = log().replace(",600\n", ",20000\n") + "".join(f"2020-04-01 {hour}:00,20000\n" for hour in range(12))
    assert run(photos, text).column("bound") == [None] * 5 + [">"]
    assert run(photos, text, cap="none").column("bound") == run(photos, log()).column("bound") == [None] * 6
