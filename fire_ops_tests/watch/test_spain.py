"""Two of Spain's largest fires, replayed as the duty officer would have been told of them."""

import pytest

from fire_ops_tests.homes import fire_ops

pytestmark = [pytest.mark.long, pytest.mark.usefixtures("spain")]


def messages_about(province, first, last):
    return [
        text for text in fire_ops("watch", "--at", first, "--until", last).split("\n\n") if province in text
    ]


def test_sierra_bermeja_warns_of_a_line_before_it_burns():
    warning, arrival = messages_about("Málaga", "2021-09-08 22:00", "2021-09-09 18:00")
    assert warning.startswith("2021-09-09 02:30")
    assert "Line 617 (400 kV): 0.7 km away" in warning
    assert arrival.count("fire at the line") == 2


def test_navalacruz_is_one_large_fire_although_its_head_runs_ahead():
    (message,) = messages_about("Ávila", "2021-08-15 12:00", "2021-08-15 17:00")
    assert message.count("Large fire") == 1
