import time

import numpy as np
import pytest

from intima_adapters.sonix import igtl
from intima_adapters.sonix.igtl import Damaged, Message
from intima_adapters.sonix.link import Address
from intima_adapters.sonix.preset import Preset
from intima_adapters.sonix.session import Session
from intima_engine import Geometry, InputError
from tests import needs

RF = np.arange(16 * 1040, dtype="<i2").reshape(16, 1040)
"""20 mm deep at 40 MHz."""
KEEP_ALIVE = Message("STATUS")
DAMAGED = Damaged("IMAGE", "its checksum is wrong")


def image(data=RF, time_s=100.0, device="Image_Reference", **metadata):
    return Message("IMAGE", device, time_s, igtl.image_content(data), metadata)


def depth(text, time_s=100.0):
    return Message("STRING", "DepthMm", time_s, igtl.string_content(text))


class Listener:
    def __init__(self, profile_shape=RF.shape):
        self.frames, self.states, self.now_s = [], [], 0.0
        preset = Preset(0.01925, 0.15, profile_shape)
        self.session = Session(preset, self.frames.append, self._note)

    def _note(self, state, reason):
        self.reason = reason
        if self.states[-1:] != [state]:
            self.states.append(state)

    def hears(self, *messages, every_s=0.03):
        for message in messages:
            self.now_s += every_s
            self.session.receive(message, self.now_s)
        return self


def test_a_frame_gets_the_preset_s_steps_and_the_server_s_time():
    (frame,) = Listener().hears(image(RF.astype(">i2")), depth("20")).frames
    assert frame.geometry == Geometry("rf", 16, 1040, 0.01925, 0.15)
    assert (frame.seq, frame.time_s) == (0, 100.0)
    np.testing.assert_array_equal(frame.data, RF, strict=True)


def test_a_frame_without_a_time_gets_that_of_its_arrival():
    before_s = time.time()
    (frame,) = Listener().hears(image(time_s=0, DepthMm="20")).frames
    assert before_s <= frame.time_s <= time.time()


@pytest.mark.parametrize("wrong", ["10", "40"])
@pytest.mark.parametrize("order", ["after", "before", "metadata"])
def test_no_frame_leaves_with_a_step_that_its_depth_contradicts(order, wrong):
    listener = Listener()
    for time_s, text in enumerate([wrong, "20", "20", wrong, wrong, "18"], start=1):
        pair = [image(time_s=time_s), depth(text, time_s)]
        messages = {"after": pair, "before": pair[::-1]}
        listener.hears(*messages.get(order, [image(time_s=time_s, DepthMm=text)]))
        assert text != wrong or f"(DepthMm) is {wrong} mm" in listener.reason
    assert [frame.time_s for frame in listener.frames] == [2, 3, 6]
    assert listener.states == ["misconfigured", "live", "misconfigured", "live"]


def test_only_the_first_frame_waits_for_a_depth_that_is_never_sent():
    listener = Listener().hears(image())
    assert listener.frames == []
    assert [frame.seq for frame in listener.hears(image()).frames] == [0, 1]


@pytest.mark.parametrize("text", ["", "-1", "0", "nan", "inf", "deep"])
def test_a_depth_that_plus_does_not_know_is_not_held_against_the_frame(text):
    assert Listener().hears(image(), depth(text)).states == ["live"]


@pytest.mark.parametrize("other", [RF[:8], RF[:, :1000], RF.T[:, :16]])
def test_a_shape_other_than_the_profile_s_is_refused(other):
    listener = Listener().hears(image(DepthMm="20"), image(other))
    listener.session.release()
    assert (len(listener.frames), listener.states) == (1, ["live", "misconfigured"])
    assert "the profile has 16 of 1040" in listener.reason


def test_explicit_steps_outlast_a_new_depth_but_not_a_new_line_count():
    listener = Listener(profile_shape=None)
    listener.hears(image(DepthMm="20"), image(RF[:, :780], DepthMm="15"))
    listener.hears(image(RF[:8], DepthMm="20"))
    assert [frame.data.shape for frame in listener.frames] == [(16, 1040), (16, 780)]
    assert "from 16 lines to 8" in listener.reason


def test_keep_alives_alone_mean_frozen():
    listener = Listener().hears(KEEP_ALIVE)
    assert "has sent no frame" in listener.reason
    listener.hears(image(), depth("20"), KEEP_ALIVE, image(), depth("20"))
    assert listener.states == ["frozen", "live"], "one late frame is not a freeze"
    listener.hears(KEEP_ALIVE, KEEP_ALIVE, every_s=0.25).hears(depth("20", 7), image(time_s=7))
    assert listener.states == ["frozen", "live", "frozen", "live"]


@pytest.mark.parametrize(
    ("messages", "cause"),
    [
        ([depth("20")], "ImageNames"),
        ([Message("TRANSFORM")], "ImageNames"),
        ([image(RF.astype("u1")), depth("20")], 'uint8 pictures, not 16-bit RF: set PortName="Rf"'),
        ([DAMAGED, depth("20")], "checksum is wrong"),
        ([Message("IMAGE", content=b"short")], "shorter than its own header"),
    ],
)
def test_messages_that_flow_without_rf_are_misconfiguration(messages, cause):
    listener = Listener().hears(*messages * 40)
    assert (listener.states, listener.frames) == (["misconfigured"], [])
    assert cause in listener.reason


def test_other_images_beside_the_rf_are_passed_over():
    others = [image(RF.astype("u1"), device="B"), image(-RF, device="Second"), Message("TRANSFORM")]
    listener = Listener().hears(*[image(), depth("20"), *others] * 20)
    assert (listener.states, len(listener.frames)) == (["live"], 20)
    assert all(np.array_equal(frame.data, RF) for frame in listener.frames)


def test_a_damaged_frame_leaves_a_gap_in_seq():
    listener = Listener().hears(image(), depth("20"), DAMAGED, depth("20"), image(), depth("20"))
    assert ([frame.seq for frame in listener.frames], listener.states) == ([0, 2], ["live"])


def test_a_real_profile_gives_the_steps_and_the_shape():
    profile = needs.shared("sonix/linear-phantom.rf")
    preset = Preset.given(profile, None, None)
    geometry = preset.geometry((256, 2864), depth_mm=50)
    assert (geometry.axial_step_mm, geometry.lateral_step_mm) == pytest.approx((0.01925, 0.15))
    assert Preset.given(profile, None, 0.1524).lateral_step_mm == 0.1524


@pytest.mark.parametrize(
    ("name", "cause"), [("transverse-neck.bpr", "holds no RF"), ("convex.rf", "C5-2")]
)
def test_a_profile_of_the_wrong_kind_is_refused(name, cause):
    with pytest.raises(InputError, match=cause):
        Preset.given(needs.shared(f"sonix/{name}"), None, None)


@pytest.mark.parametrize(
    ("steps", "cause"),
    [((None, None), "no calibration"), ((0.02, None), "both"), ((19.25, 0.15), "axial_step_mm")],
)
def test_steps_are_never_guessed(steps, cause):
    with pytest.raises(InputError, match=cause):
        Preset.given(None, *steps)


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("sonix", "sonix:18944"),
        (" tcp://127.0.0.1:7/ ", "127.0.0.1:7"),
        ("[::1]:7", "[::1]:7"),
    ],
)
def test_addresses_are_read_as_people_type_them(text, meant):
    assert str(Address.parse(text)) == meant


@pytest.mark.parametrize("text", ["", ":7", "a:b", "a:0", "a:70000", "http://a", "a..b", "[::1"])
def test_other_addresses_are_refused(text):
    with pytest.raises(InputError, match="write HOST or HOST:PORT"):
        Address.parse(text)
