import csv
import math
from contextlib import suppress
from datetime import datetime

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hazesynth import InputError, import_photos, subset_dataset
from hazesynth.ingest.by_table import label_by_table
from hazesynth.ingest.options import LabelOptions
from hazesynth.ingest.photo import LeftOut, Photo
from hazesynth.ingest.units import metres_in, unit_in_title

METRES = [30, 50, 71.5, 150, 499, 800, 1210, 25000]
NAMES = [f"cam {index}.JPG" for index in range(8)]


@pytest.fixture(scope="module")
def photos(tmp_path_factory, put_photos):
    return put_photos(tmp_path_factory.mktemp("photos"), NAMES)


def table(header="file,visibility_m", row="{name},{metres}", end="\n", comma=False, values=METRES):
    def number(value, unit=1):
        return value if isinstance(value, str) else f"{value / unit:g}".replace(".", "," if comma else ".")

    rows = [
        row.format(name=name, metres=number(value), km=number(value, 1000), i=i, half=i // 4, next=NAMES[i - 1])
        for i, (name, value) in enumerate(zip(NAMES, values, strict=True))
    ]
    return end.join([header, *rows]) + end


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (table(), {}),
        ("\ufeff" + table("File ; Visibility (M)", " {name} ; {metres}", "\r\n\r\n", comma=True), {}),
        ("Visibility log,mast\nHeight,2\n,,\n" + table("id,MOR [km],Image", "{i},{km},{name}") + "Total,8,\n", {}),
        ("sep=\t\n" + table("path\tvisibilityKm", "C:\\photos\\{name}\t{km}", comma=True), {}),
        (table("file,visibility", '"{name}","{metres} m"').lower(), {}),
        (table("file,visibility\n,km", "{name},{km}"), {}),
        (table("file,visibility,unit", "{name},{km},km"), {}),
        (table("file,MOR 10 min avg (m),mor_quality_flag", "{name},{metres},0"), {}),
        (table("reference,file,target_distance_m,vis_m", "{next},{name},{i},{metres}"), {}),
        (table("name,path,distance_m", "{name},/data/{name},{metres}"), {}),
        (table().replace(".JPG", ""), {}),
        (table("file,VisM", "{name},{km}"), {"visibility_unit": "km"}),
        (table("file,label"), {"visibility_unit": "m"}),
        (table("file,sight"), {"visibility_column": "Sight", "visibility_unit": "m"}),
        (table("a,b,vis_m", "{next},{name},{metres}"), {"file_column": "b"}),
    ],
)
def test_tables_as_people_save_them(photos, run, text, options):
    result = run(photos, text, **options)
    assert result.column("visibility") == METRES and result.column("level") == [1, 2, 2, 3, 4, 5, 6, 6]
    assert result.column("beta")[0] == pytest.approx(2.9957 / 30, rel=1e-4)
    assert result.dataset.metric and result.dataset.levels.edges == (0, 50, 100, 200, 500, 1000, math.inf)
    assert "visibility 30 to 25,000 m" in result.notes
    row = result.dataset.samples[0]
    assert result.dataset.image_file(row) == ("hazy.jpg", (photos / row["name"]).read_bytes())


def test_a_workbook(photos, run, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me", "first"])
    sheet = book.create_sheet("Labels")
    for row in [["Fog at the mast"], [], ["File", "Time", "Visibility (km)"]]:
        sheet.append(row)
    for index, name in enumerate(NAMES):
        sheet.append([name, datetime(2015, 10, 9, index), METRES[index] / 1000])
    book.save(path := tmp_path / "labels.xlsx")
    result = run(photos, labels=path)
    assert result.column("visibility") == METRES
    assert result.column("time")[:2] == ["2015-10-09T00:00:00", "2015-10-09T01:00:00"]
    book.copy_worksheet(sheet)
    book.save(path)
    with pytest.raises(InputError, match="give --sheet"):
        run(photos, labels=path)
    assert len(run(photos, labels=path, sheet="Labels").dataset) == 8
    path.write_text("file,vis_m")
    with pytest.raises(InputError, match="not a workbook"):
        run(photos, labels=path)


@pytest.mark.parametrize(
    ("title", "metres"),
    [
        ("Visibility (100 m)", 100),
        ("vis [x10m]", 10),
        ("MOR (0.1 km)", 100),
        ("Visibility (100s of feet)", 30.48),
        ("vis_hm", 100),
        ("Visibility, statute miles", 1609.344),
        ("Visibility (nautical miles)", 1852),
        ("Visibility at 10 m (km)", 1000),
        ("vis_10m", None),
        ("Visibility (2 m)", None),
        ("Visibility (m x 100)", None),
        ("Visibility in hundreds of metres", None),
        ("log_vis_m", None),
        ("MOR (1/m)", None),
    ],
)
def test_the_unit_in_a_title(title, metres):
    unit = unit_in_title(title)
    assert (unit and metres_in(unit)) == (metres and pytest.approx(metres))


def test_bounds_and_miles(photos, run):
    cells = ["M1/4", "<0.125", "1/2", "1 1/2SM", "2¼", "10+", ">= 10", "P6SM"]
    result = run(photos, table("file,Visibility (mi)", values=cells))
    assert result.column("bound") == ["<", "<", None, None, None, ">", ">", ">"]
    assert result.column("visibility") == pytest.approx(
        [1609.344 * n for n in (0.25, 0.125, 0.5, 1.5, 2.25, 10, 10, 6)]
    )
    result = run(photos, table(values=["<50", 50, *METRES[2:7], ">1000"]))
    assert result.column("level")[:2] == [1, 2] and result.column("level")[-1] == 6
    assert result.dataset.beta_interval(result.dataset.samples[0])[1] == math.inf


def test_options_settle_codes_and_decimal_marks(photos, run):
    text = table(values=[*METRES[:6], 9999, 99999])
    assert run(photos, text, missing="9999,99999").column("visibility") == METRES[:6]
    assert run(photos, text, missing="none").column("visibility")[-2:] == [9999, 99999]
    assert run(photos, text, missing=[99999], cap=9999).column("bound")[-2:] == [None, ">"]
    assert run(photos, table(values=[30] * 7 + ["1.200"]), decimal_mark=",").column("visibility")[-1] == 1200


def test_what_is_left_out_is_counted_and_named(tmp_path, put_photos, run):
    photos = put_photos(tmp_path, [*NAMES, "extra.png", "loop.gif", "@eaDir/a.jpg/thumb.jpg"])
    (photos / NAMES[3]).write_text("not a photo")
    (photos / NAMES[4]).write_bytes((photos / NAMES[4]).read_bytes()[:900] + b"\xff\xd9")
    (photos / "link.jpg").symlink_to(photos / "nowhere.jpg")
    result = run(photos, table("file,visibility_m\ngone.jpg,90", values=[30, "", -999, *METRES[3:]]))
    assert result.column("name") == [NAMES[0], *NAMES[5:]]
    named = ["@eaDir", *NAMES[1:5], "extra.png", "gone.jpg", "link.jpg", "loop.gif"]
    assert all(name in result.notes for name in named)
    assert "Left out rows without a label: 2 (cam 1.JPG, cam 2.JPG)." in result.notes


def test_a_long_list_of_what_is_left_out_is_saved(photos, run):
    gone = [f"gone{index}.jpg" for index in range(30)]
    with (run(photos, table() + ",90\n".join([*gone, ""])).dataset.path / "left-out.csv").open() as file:
        assert list(csv.reader(file))[1:] == [[name, "labels without a file"] for name in gone]


def test_other_columns_are_kept_and_typed(photos, run, tmp_path):
    header = "file,vis_m,Air temp (°C),level,Code,exposure_time,camera_gain,is_day,Weather,upload_date"
    result = run(
        photos, table(header, "{name},{metres},-{i}.5,{i},00{i},0.0{i},{i},{half},=rain{half},2020-01-1{half}")
    )
    row = min(result.dataset.samples, key=lambda row: row["frame"])
    kept = {"air_temp_c": -0.5, "table_level": 0, "level": 1, "code": "000", "weather": "=rain0", "camera_gain": 0}
    assert kept.items() <= row.items() and row["camera"] is row["time"] is None
    assert result.dataset.manifest["split"] == "blocks"
    assert len(subset_dataset(result.dataset.path, tmp_path / "cold", where=["air_temp_c<-5"])) == 3


def test_own_edges_and_levels(photos, run):
    assert run(photos, table(), edges=[0, 200]).column("level") == [1, 1, 1, 1, 2, 2, 2, 2]
    result = run(photos, table("file,target_distance_m,fog_level", "{name},{metres},{half}"), split="none")
    assert result.column("level") == [1, 1, 1, 1, 2, 2, 2, 2] and not result.dataset.split("test")
    assert result.dataset.beta_unit is None and result.column("beta") == [None] * 8


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (table("file,visibility"), {}, "names no unit; give --visibility-unit"),
        (table(), {"visibility_unit": "furlong"}, "--visibility-unit must be"),
        (table(), {"visibility_unit": "km"}, "more than air allows"),
        (table("file,VisM", "{name},{km}"), {}, "0.03 to 25 m.*--visibility-unit"),
        (table(), {"visibility_column": "mor"}, "no column 'mor'"),
        (table("file,vis_m,mor_m", "{name},{metres},1"), {}, "may be 'vis_m' or 'mor_m'"),
        (table("file,distance_m,level", "{name},{metres},1"), {}, "may be 'distance_m' or 'level'"),
        (table("file,target_distance_m"), {}, "give --visibility-column"),
        (table("a,b,vis_m", "{next},{name},{metres}"), {}, "may be 'a' or 'b'; give --file-column"),
        (table() + f"{NAMES[0]},31\n", {}, "line 10: cam 0.JPG already has another label"),
        (table(comma=True), {}, "line 4: has more cells than the header"),
        (table(row='{name},"1,20{i}"'), {}, "decimal or thousands"),
        (table("file\tvis_m", "{name}\t{metres}", values=[30] * 7 + ["1.200"]), {}, "1.200 may be.*--decimal-mark"),
        (table(values=[*METRES[:7], 99999]), {}, "line 9: 99999 may be a code.*--missing"),
        (table(values=["1e999", *METRES[1:]]), {}, "line 2: '1e999' is not a number"),
        (table(values=["50-100", *METRES[1:]]), {}, "line 2: '50-100' is not a number"),
        (table(""), {}, "needs a header"),
        (table("file,level"), {}, "whole numbers"),
        (table("file,label", "{name},{i}00"), {}, "does not look like levels"),
        (table().replace("cam", "other"), {}, "no column names any of the photos"),
        (table("file,vis_m,camera", "{name},{metres},{half}").replace(",0\n", ",\n"), {}, "lines 2, 3, 4, 5: 'camera'"),
        (
            table("file,vis_m,camera", "{name},{metres},Cam 1").replace("Cam 1", "cam01", 1),
            {},
            "lines 2, 3.*one camera",
        ),
        (table("file,vis_m,scene", "{name},{metres},{i}"), {}, "8 cameras for 8 photos"),
        (table("file,vis_m,camera,site", "{name},{metres},{i},{half}"), {}, "'camera' or 'site'; give --group-column"),
        (table("file,vis_m,date", "{name},{metres},2015-10-1{i}"), {}, "8 days for 8 photos.*--split day"),
        (table("file,vis_m,time", "{name},{metres},t{i}"), {}, "'t0' in column 'time' is not a date"),
        (table("file,vis_m,time", "{name},{metres},2015-10-09 1{i}:00").replace("17:", "77:"), {}, "line 9: "),
        (table("file,vis_m,date,day", "{name},{metres},2015-10-09,2015-10-1{i}"), {}, "'date' or 'day'"),
    ],
)
def test_unclear_tables_are_refused(photos, run, text, options, message):
    with pytest.raises(InputError, match=message):
        run(photos, text, **options)


def test_another_cameras_rows_label_nothing(tmp_path, put_photos, run):
    put_photos(tmp_path, ["camA/0.jpg", "camA/1.jpg", "camA/2.jpg"])
    for text in (
        "file,vis_m\ncamA/0.jpg,30\ncamA/1.jpg,80\ncamB/2.jpg,900\n",
        "file,camera,vis_m\n0.jpg,camA,30\n1.jpg,camA,80\n2.jpg,camB,900\n",
    ):
        assert run(tmp_path / "camA", text).column("name") == ["0.jpg", "1.jpg"]


def test_paths_that_may_lead_to_either_folder_are_refused(photos, run):
    with pytest.raises(InputError, match="may be the table's A/cam 0"):
        run(photos, "file,vis_m\nA/cam 0.JPG,\nA/cam 1.JPG,80\nB/cam 0.JPG,900\n")


def test_the_camera_tells_photos_of_one_name_apart(tmp_path, put_photos, run):
    put_photos(tmp_path, [f"cam_{camera}/{index}.jpg" for camera in (1, 2) for index in (1, 2)])
    text = "file,camera,vis_m\n1.jpg,2,300\n2.jpg,2,400\n1.jpg,1,100\n2.jpg,1,200\n"
    assert run(tmp_path, text).column("visibility") == [100, 200, 300, 400]
    with pytest.raises(InputError, match="give its path"):
        run(tmp_path, text, group_column="none")


PIECES = [",", ";", "\n", '"', " ", "file", "vis_m", "level", "time", "1", "50", ".5", "<", "2015-10-09", *NAMES[:2]]


@given(st.lists(st.sampled_from(PIECES)))
def test_any_table_gives_labels_or_a_named_error(photos, pieces):
    (path := photos.parent / "fuzzed.csv").write_text("file,vis_m,time\n" * (len(pieces) % 2) + "".join(pieces))
    found = [Photo(photos / name, name, (), None, None) for name in NAMES]
    with suppress(InputError):
        labelled = label_by_table(photos, found, path, LabelOptions(), LeftOut(str))
        assert all(photo.name in NAMES[:2] and photo.label.value > 0 for photo in labelled.photos)


def test_the_same_import_into_the_photos_own_folder_is_kept(tmp_path, put_photos):
    (put_photos(tmp_path, NAMES) / "labels.csv").write_text(table())
    for _ in range(2):
        notes = []
        import_photos(tmp_path, tmp_path / "set", labels=tmp_path / "labels.csv", note=notes.append)
        assert "Left out" not in " ".join(notes)


def test_a_real_weather_camera(shared_data, tmp_path, hazesynth_cli):
    folder = shared_data / "knmi-webcam"
    result = hazesynth_cli("import", folder, "--labels", folder / "labels.csv", "--out", tmp_path)
    assert "Read 42 labelled photos" in result.stderr and "1 (Meetterrein_20151009_0010.jpg)" in result.stderr
