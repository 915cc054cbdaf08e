"""Warnings in the duty officer's words, with the operator's set aside."""

from hypothesis import given
from hypothesis import strategies as st

from fire_ops.bulletin.briefing import brief
from fire_ops.bulletin.faults import Fault
from fire_ops.bulletin.messages import Message


def notice(step, text, grave=False):
    return Fault(step, Message("alarm.notice", product=step, text=text), grave)


def test_the_faults_of_a_night_without_weather_make_one_warning_and_show_no_folder():
    briefing = brief(
        [
            Fault("spin_up", Message("alarm.spin_up")),
            notice("weather", "No file in /srv/fire/weather/2025.nc: see https://example.org/a/b, 3 m/s."),
            notice("newest_day_is_recent", "The newest day is old.", grave=True),
            notice("forecast_weather", "No forecast."),
            notice("a_new_step", "Something."),
            Fault("no_fires", Message("alarm.no_fires", text="'/srv/fire/modis.csv' is cut."), True),
        ]
    )
    assert [(fault.message.text("en").strip()[:90], fault.grave) for fault in briefing.warnings] == [
        ("Active fires are unknown, wholly or in part, which does not mean that there are none.", True),
        ("Part of the night's work failed: weather update, forecast, another step.", True),
        (Message("alarm.spin_up").text("en")[:90], False),
    ]
    first, *_, last = (detail.text("en") for detail in briefing.details)
    assert first == "Fault in weather: No file in 2025.nc: see https://example.org/a/b, 3 m/s."
    assert last.endswith("'modis.csv' is cut.")
    assert len(briefing.details) == 5


@given(
    st.lists(
        st.builds(notice, st.sampled_from(["weather", "outlook", "x"]), st.text("ab {}<"), st.booleans())
    )
)
def test_folding_loses_no_text_and_no_gravity(faults):
    briefing = brief(faults)
    assert [warning.grave for warning in briefing.warnings] == [any(fault.grave for fault in faults)][
        : len(faults)
    ]
    assert [detail.text("en") for detail in briefing.details] == [
        fault.message.text("en") for fault in faults
    ]
