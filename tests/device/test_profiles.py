import ipaddress

import pytest

from perimeter.core.errors import InputError
from perimeter.device.address import tcp_endpoint
from perimeter.device.profile import Profile, load_profile, profile_names
from perimeter.device.registry import build_device
from tests.device.support import STATED_SCALES


def test_each_shipped_profile_survives_json_and_dials_only_loopback():
    assert {"sim-henson", "octopus900", "imo", "compass", "tempo", "picovr"} <= set(profile_names())
    for profile in map(load_profile, profile_names()):
        assert Profile.model_validate_json(profile.model_dump_json()) == profile
        assert profile.address is None or ipaddress.ip_address(tcp_endpoint(profile.address).host).is_loopback


@pytest.mark.parametrize("name", STATED_SCALES)
def test_nobody_is_tested_on_an_unknown_scale(name):
    with pytest.raises(InputError, match="scale_asb"):
        build_device(load_profile(name))


@pytest.mark.parametrize(
    ("name", "overrides", "words"),
    [
        ("imo", {"adress": "x"}, "unknown key adress"),
        ("imo", {"timing": {"gap_ms": 1}}, "unknown key timing.gap_ms"),
        ("imo", {"timing": {"gap_min_ms": 900}}, "above gap_max_ms"),
        ("imo", {"limits": {"x_deg": [30, -30]}}, "lower end first"),
        ("imo", {"options": {"big_wheel": True}}, "unknown key big_wheel"),
        ("imo", {"scene": {"eye": "L"}}, "eye"),
        ("imo", {"scene": {"fix_shape": "annulus"}}, "fix_shape"),
        ("imo", {"scene": {"background_cd_m2": 3}}, "above the tables"),
        ("imo", {"driver": "humphrey"}, "not among the installed drivers"),
        ("imo", {"address": "192.0.2.1"}, "HOST:PORT"),
        ("imo", {"address": "host:70000"}, "HOST:PORT"),
        ("compass", {"background_cd_m2": 1}, "fixed at 10"),
        ("compass", {"scene": {"marker_x_deg": 6}}, "centre_scene"),
        ("octopus900", {"background_cd_m2": 30}, "0, 1.27, 10 or 100"),
        ("octopus900", {"options": {"gaze_folder": "C:/my gaze"}}, "without spaces"),
        ("octopus900", {"options": {"settings_folder": 'x"\nOPI_CLOSE'}}, "quotation"),
        ("octopus900", {"scale_asb": 1000}, "10000 or 4000"),
        ("octopus600", {"scale_asb": 10000}, "must be 4000"),
        ("compass", {"scale_asb": 4000}, "must be 10000"),
        ("sim-henson", {"options": {"henson_type": "X"}}, "henson_a"),
    ],
)
def test_a_wrong_profile_is_refused_by_name(name, overrides, words):
    with pytest.raises(InputError, match=words):
        build_device(load_profile(name, overrides=overrides))


@pytest.mark.parametrize(
    ("address", "endpoint"),
    [
        ("[::1]:5", ("::1", 5)),
        ("lab-pc:50001", ("lab-pc", 50001)),
        ("COM10", None),
        ("/dev/ttyS0", None),
        ("loop://", None),
    ],
)
def test_addresses(address, endpoint):
    assert tcp_endpoint(address) == endpoint


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_users_profile_builds_on_ours_as_notepad_saves_it(home, encoding):
    text = 'based_on = "Octopus900"\r\ndescription = "Salle réservée"\r\n[stimulus]\r\nsize_deg = "v"\r\n'
    (home / "profiles").mkdir(parents=True)
    (home / "profiles" / "Room-2.toml").write_bytes(text.encode(encoding))
    profile = load_profile("room-2")
    assert (profile.description, profile.driver) == ("Salle réservée", "octopus900")
    assert profile.stimulus.size_deg == pytest.approx(1.733, abs=0.001)


def test_a_field_is_found_beside_its_profile_from_any_folder(tmp_path):
    (tmp_path / "eye.csv").write_text("x,y,db\n3,3,20\n", "utf-8")
    (tmp_path / "mine.toml").write_text('based_on = "sim-henson"\n[options]\nfield = "eye.csv"\n', "utf-8")
    assert load_profile(tmp_path / "mine.toml").options["field"] == str(tmp_path.resolve() / "eye.csv")
