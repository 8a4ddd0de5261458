"""Every route gives the release's outputs, up to rounding."""

import pytest
from pinned import PINNED, differences, read_lines
from routes import ROUTES, outputs_of


@pytest.mark.parametrize("group", sorted({route.group for route in ROUTES}))
def test_named_mathematics(group):
    pinned = read_lines(PINNED)
    faults = [
        fault
        for route in ROUTES
        if route.group == group
        for fault in differences(pinned[route.id], outputs_of(route), f"{route.id}: ")
    ]
    assert not faults, "\n".join(faults)


def test_every_pin_has_one_route():
    assert sorted(route.id for route in ROUTES) == sorted(read_lines(PINNED))
